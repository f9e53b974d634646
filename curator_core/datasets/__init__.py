"""Lazy datasets on Dask, for the library."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curator_core.datasets.dataset import DocumentDataset as DocumentDataset

__all__ = ["DocumentDataset"]


def __getattr__(name: str) -> Any:
    # Dask's frames take half a second to import, and a run needs only this package's client.
    if name != "DocumentDataset":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("curator_core.datasets.dataset").DocumentDataset
