"""The dataset that modules take and return."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, get_args

import dask
import dask.dataframe as dd
import pandas as pd

from curator_core.data.backends import Backend, backend_of
from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.datasets import partitions, reading, writing
from curator_core.io.device_frames import to_device_frame
from curator_core.io.listing import Paths

if TYPE_CHECKING:
    from curator_core.modules.base import BatchStep


class DocumentDataset:
    """Documents in a lazy Dask frame, `df`, whose partitions are pandas or cuDF frames."""

    def __init__(self, dataset_df: dd.DataFrame) -> None:
        if isinstance(dataset_df, pd.DataFrame):
            raise TypeError("DocumentDataset takes a Dask frame. For a pandas one, use DocumentDataset.from_pandas.")
        self.df = dataset_df
        self.quarantined: pd.DataFrame | None = None
        """On the result of a `read_` method: each unreadable record's file, line, cause and bytes."""
        self.skipped: dict[str, int] = {}
        """On the result of `read_warc`: how many records of each kind held no page."""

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

    @classmethod
    def read_json(
        cls,
        input_files: Paths,
        backend: Backend = "pandas",
        files_per_partition: int | None = None,
        blocksize: str | int | None = "1gb",
        add_filename: bool | str = False,
        input_meta: str | dict[str, Any] | None = None,
        columns: list[str] | None = None,
        text_field: str = "text",
    ) -> DocumentDataset:
        """Read JSON Lines from files, folders or globs, after one pass over them to find every field's type."""
        dtypes = ast.literal_eval(input_meta) if isinstance(input_meta, str) else input_meta or {}
        layout = reading.Layout(files_per_partition, blocksize, add_filename, columns, text_field, dtypes)
        return cls._read(input_files, "jsonl", layout, backend)

    @classmethod
    def read_parquet(
        cls,
        input_files: Paths,
        backend: Backend = "pandas",
        files_per_partition: int | None = None,
        blocksize: str | int | None = "1gb",
        add_filename: bool | str = False,
        columns: list[str] | None = None,
        text_field: str = "text",
    ) -> DocumentDataset:
        """Read Parquet from files, folders or globs. Columns keep their Arrow types."""
        layout = reading.Layout(files_per_partition, blocksize, add_filename, columns, text_field, {})
        return cls._read(input_files, "parquet", layout, backend)

    @classmethod
    def read_csv(cls, input_files: Paths, backend: Backend = "pandas", **layout: Any) -> DocumentDataset:
        """Read CSV and TSV files. Every column holds strings. The other parameters are `read_parquet`'s."""
        return cls._read(input_files, "delimited", reading.Layout(**layout), backend)

    @classmethod
    def read_warc(cls, input_files: Paths, backend: Backend = "pandas", **layout: Any) -> DocumentDataset:
        """Read the pages of WARC and WET files as `id`, `url`, `date` and `text`. Takes `read_parquet`'s parameters."""
        return cls._read(input_files, "warc", reading.Layout(**layout), backend)

    @classmethod
    def read_text(cls, input_files: Paths, backend: Backend = "pandas", **layout: Any) -> DocumentDataset:
        """Read .txt, .md and .html files, a document each, as `id` and `text`. Takes `read_parquet`'s parameters."""
        return cls._read(input_files, "documents", reading.Layout(**layout), backend)

    @classmethod
    def _read(cls, paths: Paths, reader: str, layout: reading.Layout, backend: Backend) -> DocumentDataset:
        if backend == "cudf":
            import_gpu_library("dask_cudf")
        frame, quarantined, skipped = reading.read_files(paths, reader, layout)
        dataset = cls(frame).to_backend(backend)
        dataset.quarantined, dataset.skipped = quarantined, skipped
        return dataset

    def to_json(
        self,
        output_path: str | os.PathLike[str],
        write_to_filename: bool | str = False,
        keep_filename_column: bool = False,
        partition_on: str | None = None,
        compression: str | None = None,
    ) -> None:
        """Compute the dataset and write it as JSON Lines, plain or with `compression` "gzip" or "zstd"."""
        suffixes = {None: "jsonl", "gzip": "jsonl.gz", "zstd": "jsonl.zst"}
        if compression not in suffixes:
            raise ValueError(f"compression must be None, 'gzip' or 'zstd', but is {compression!r}.")
        writing.write(
            self.df, output_path, suffixes[compression], write_to_filename, keep_filename_column, partition_on
        )

    def to_parquet(
        self,
        output_path: str | os.PathLike[str],
        write_to_filename: bool | str = False,
        keep_filename_column: bool = False,
        partition_on: str | None = None,
    ) -> None:
        """Compute the dataset and write it as Parquet files that share one schema."""
        writing.write(self.df, output_path, "parquet", write_to_filename, keep_filename_column, partition_on)

    def to_pandas(self) -> pd.DataFrame:
        return self.to_backend("pandas").df.compute()

    def to_backend(self, backend: Backend) -> DocumentDataset:
        if backend not in get_args(Backend):
            raise ValueError(f"backend must be 'pandas' or 'cudf', but is {backend!r}.")
        if backend == self.backend:
            return self
        import_gpu_library("dask_cudf")
        with dask.config.set({"dataframe.convert-string": False}):
            if backend == "pandas":
                return DocumentDataset(self.df.to_backend(backend))
            meta = to_device_frame(self.df._meta)
            return DocumentDataset(self.df.map_partitions(to_device_frame, meta=meta, enforce_metadata=False))

    def map_steps(self, steps: Sequence[BatchStep]) -> DocumentDataset:
        """The dataset after batch steps, run in one pass over each partition."""
        return DocumentDataset(partitions.map_steps(self.df, steps))

    def head(self, n: int = 5) -> Any:
        return self.df.head(n, npartitions=-1)

    def persist(self) -> DocumentDataset:
        return DocumentDataset(self.df.persist())

    def repartition(self, *args: Any, **kwargs: Any) -> DocumentDataset:
        return DocumentDataset(self.df.repartition(*args, **kwargs))
