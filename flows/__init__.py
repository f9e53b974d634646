"""The Prefect flow, the choice of cluster, and the command line."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from curator_core.flows.flow import curate as curate

__all__ = ["curate"]


def __getattr__(name: str) -> Any:
    # Prefect takes a second to import, and most commands don't need it.
    if name != "curate":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("curator_core.flows.flow").curate
