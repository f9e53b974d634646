"""Lazy datasets on Dask, for the library."""

from curator_core.datasets.dataset import DocumentDataset

__all__ = ["DocumentDataset"]
