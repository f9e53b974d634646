"""What a worker needs to know about a run."""

import pickle
from dataclasses import dataclass
from functools import lru_cache

import cloudpickle

from curator_core.data.backends import Backend
from curator_core.io.writers import OutputFormat
from curator_core.recipe.model import Plugin, Recipe, Unit
from curator_core.recipe.registry import import_plugin
from curator_core.run.folder import OutputFolder


@dataclass(frozen=True)
class Stage:
    """Modules that run one after another on one kind of worker. Between stages, batches go through files."""

    index: int
    units: tuple[Unit, ...]
    on_gpu: bool
    is_last: bool


@dataclass
class Job:
    recipe: Recipe
    folder: OutputFolder
    output_format: OutputFormat
    stages: list[Stage]
    input_fields: tuple[str, ...] = ()
    """The fields seen in the input, which a user's `call` can count on in every shard."""


def needs_gpu(recipe: Recipe) -> bool:
    return any(stage.on_gpu for stage in split_stages(recipe, has_gpu=False))


def split_stages(recipe: Recipe, has_gpu: bool) -> list[Stage]:
    groups: list[tuple[bool, list[Unit]]] = []
    backend: Backend = "pandas"
    for unit in recipe.units:
        on_gpu = backend == "cudf"
        for step in unit.steps:
            backend = step.module.check_backend(backend)
            use = step.module.gpu_use()
            on_gpu = on_gpu or backend == "cudf" or use == "required" or (use == "preferred" and has_gpu)
        if not groups or groups[-1][0] != on_gpu:
            groups.append((on_gpu, []))
        groups[-1][1].append(unit)
    # Reading and writing are CPU work, and would leave a GPU idle.
    if not groups or groups[0][0]:
        groups.insert(0, (False, []))
    if groups[-1][0]:
        groups.append((False, []))
    return [
        Stage(index, tuple(units), on_gpu, index == len(groups) - 1) for index, (on_gpu, units) in enumerate(groups)
    ]


class Shipment:
    """A job on its way to a worker, with the source of its plugins. Each worker unpacks it once."""

    def __init__(self, job: Job) -> None:
        self._plugins = tuple(job.recipe.plugins)
        self._payload = cloudpickle.dumps(job)

    def open(self) -> Job:
        return _unpack(self._plugins, self._payload)


@lru_cache(maxsize=4)
def _unpack(plugins: tuple[Plugin, ...], payload: bytes) -> Job:
    for plugin in plugins:
        import_plugin(plugin)
    return pickle.loads(payload)
