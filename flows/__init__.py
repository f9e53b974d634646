"""The Prefect flow, the choice of cluster, and the command line."""

from typing import TYPE_CHECKING

from curator_core.lazy import lazy_names

if TYPE_CHECKING:
    from curator_core.flows.flow import curate as curate

__all__ = ["curate"]
# Prefect takes a second to import, and most commands don't need it.
__getattr__ = lazy_names(__name__, {"curate": "flow"})
