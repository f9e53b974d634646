"""Lazy datasets on Dask, for the library."""

from typing import TYPE_CHECKING

from curator_core.lazy import lazy_names

if TYPE_CHECKING:
    from curator_core.datasets.dataset import DocumentDataset as DocumentDataset

__all__ = ["DocumentDataset"]
# Dask's frames take half a second to import, and a run needs only this package's client.
__getattr__ = lazy_names(__name__, {"DocumentDataset": "dataset"})
