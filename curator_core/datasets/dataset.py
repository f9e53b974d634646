"""The dataset that modules take and return."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import dask
import dask.dataframe as dd
import pandas as pd

from curator_core.data.backends import Backend, backend_of
from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.datasets import partitions

if TYPE_CHECKING:
    from curator_core.modules.base import BatchStep


class DocumentDataset:
    """Documents in a lazy Dask frame, `df`, whose partitions are pandas or cuDF frames."""

    def __init__(self, dataset_df: dd.DataFrame) -> None:
        self.df = dataset_df

    def __len__(self) -> int:
        return len(self.df)

    @property
    def backend(self) -> Backend:
        return backend_of(self.df)

    @classmethod
    def from_pandas(
        cls,
        data: pd.DataFrame,
        npartitions: int | None = 1,
        chunksize: int | None = None,
        sort: bool = True,
        name: str | None = None,
        backend: Backend = "pandas",
    ) -> DocumentDataset:
        # Dask would otherwise turn lists and dicts into their printed form.
        with dask.config.set({"dataframe.convert-string": False}):
            frame = dd.from_pandas(data, None if chunksize else npartitions, sort=sort, chunksize=chunksize)
        return cls(frame).to_backend(backend)

    def to_pandas(self) -> pd.DataFrame:
        return self.to_backend("pandas").df.compute()

    def to_backend(self, backend: Backend) -> DocumentDataset:
        if backend == self.backend:
            return self
        import_gpu_library("dask_cudf")
        with dask.config.set({"dataframe.convert-string": False}):
            return DocumentDataset(self.df.to_backend(backend))

    def map_steps(self, steps: Sequence[BatchStep]) -> DocumentDataset:
        """The dataset after batch steps, run in one pass over each partition."""
        return DocumentDataset(partitions.map_steps(self.df, steps))

    def head(self, n: int = 5) -> Any:
        return self.df.head(n, npartitions=-1)

    def persist(self) -> DocumentDataset:
        return DocumentDataset(self.df.persist())

    def repartition(self, *args: Any, **kwargs: Any) -> DocumentDataset:
        return DocumentDataset(self.df.repartition(*args, **kwargs))
