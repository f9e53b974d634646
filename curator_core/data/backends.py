"""Telling pandas from cuDF without importing cuDF."""

from typing import Any, Literal

Backend = Literal["pandas", "cudf"]
InputBackend = Literal["pandas", "cudf", "any"]


def backend_of(frame: Any) -> Backend:
    """The backend of a frame or series, or of a Dask collection's partitions."""
    partition = frame._meta if hasattr(type(frame), "__dask_graph__") else frame
    for kind in type(partition).__mro__:
        package = kind.__module__.partition(".")[0]
        if package in ("pandas", "cudf"):
            return "cudf" if package == "cudf" else "pandas"
    raise TypeError(f"Expected a pandas or cuDF frame, but got {type(partition).__name__}.")
