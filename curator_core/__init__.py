"""Turn raw text into training data for language models."""

from typing import TYPE_CHECKING

from curator_core.lazy import lazy_names

if TYPE_CHECKING:
    from curator_core.datasets.client import get_client as get_client
    from curator_core.errors import BackendError as BackendError
    from curator_core.modules.adapters import Filter as Filter
    from curator_core.modules.adapters import Modify as Modify
    from curator_core.modules.adapters import Score as Score
    from curator_core.modules.adapters import ScoreFilter as ScoreFilter
    from curator_core.modules.base import Module as Module
    from curator_core.modules.functions import batched as batched
    from curator_core.modules.sequential import Sequential as Sequential
    from curator_core.modules.to_backend import ToBackend as ToBackend
    from curator_core.normalizer.characters import CharacterNormalizer as CharacterNormalizer
    from curator_core.normalizer.step import NormalizeCharacters as NormalizeCharacters

# Names load on first use, so that `curate --help` and a machine without Dask pay for nothing they don't call.
_HOMES = {
    "BackendError": "errors",
    "CharacterNormalizer": "normalizer.characters",
    "Filter": "modules.adapters",
    "Modify": "modules.adapters",
    "Module": "modules.base",
    "NormalizeCharacters": "normalizer.step",
    "Score": "modules.adapters",
    "ScoreFilter": "modules.adapters",
    "Sequential": "modules.sequential",
    "ToBackend": "modules.to_backend",
    "batched": "modules.functions",
    "get_client": "datasets.client",
}
__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return __all__
