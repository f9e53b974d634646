"""What a worker needs to know about a run."""

import pickle
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby
from operator import itemgetter

import cloudpickle
import pyarrow as pa

from curator_core.data.backends import Backend
from curator_core.io.writers import OutputFormat
from curator_core.modules.corpus_step import CorpusStep
from curator_core.recipe.model import Recipe, Unit
from curator_core.recipe.plugins import Plugin, import_plugin
from curator_core.run.folder import OutputFolder


@dataclass(frozen=True)
class KeysUnit(Unit):
    """The first pass of a corpus-wide step."""

    label: str
    module: CorpusStep


@dataclass(frozen=True)
class Stage:
    """Modules that run one after another on one kind of worker. Between stages, batches go through files."""

    index: int
    units: tuple[Unit, ...]
    on_gpu: bool
    is_last: bool
    phase: int
    """How many barriers lie before it. At a barrier all shards wait for a corpus-wide step to be resolved."""
    opens_phase: bool
    closes_phase: bool


@dataclass
class Job:
    recipe: Recipe
    folder: OutputFolder
    output_format: OutputFormat
    stages: list[Stage]
    input_fields: tuple[str, ...] = ()
    """The fields seen in the input, which a user's `call` can count on in every shard."""
    columns: pa.Schema | None = None
    """The columns that every Parquet file gets, where the inputs' differ."""

    def stages_of(self, phase: int) -> range:
        indices = [stage.index for stage in self.stages if stage.phase == phase]
        return range(indices[0], indices[-1] + 1)


def needs_gpu(recipe: Recipe) -> bool:
    return any(stage.on_gpu for stage in split_stages(recipe, has_gpu=False))


def corpus_steps(recipe: Recipe) -> dict[str, CorpusStep]:
    """By label, in the order of their barriers."""
    return {step.label: step.module for step in recipe.steps if isinstance(step.module, CorpusStep)}


def split_stages(recipe: Recipe, has_gpu: bool) -> list[Stage]:
    phases: list[list[tuple[bool, Unit]]] = [[]]
    backend: Backend = "pandas"
    for unit in (piece for whole in recipe.units for piece in _cut_at_barriers(whole)):
        on_gpu = backend == "cudf"
        for step in unit.steps:
            backend = step.module.check_backend(backend)
            use = step.module.gpu_use()
            on_gpu = on_gpu or backend == "cudf" or use == "required" or (use == "preferred" and has_gpu)
        if unit.steps and isinstance(unit.steps[0].module, CorpusStep):
            phases[-1].append((False, KeysUnit(f"{unit.name} keys", (), unit.name, unit.steps[0].module)))
            phases.append([])
        phases[-1].append((on_gpu, unit))

    stages: list[Stage] = []
    for phase, placed in enumerate(phases):
        groups = [(on_gpu, tuple(unit for _, unit in run)) for on_gpu, run in groupby(placed, itemgetter(0))]
        # Reading and writing are CPU work, and would leave a GPU idle.
        if not groups or groups[0][0]:
            groups.insert(0, (False, ()))
        if groups[-1][0]:
            groups.append((False, ()))
        for place, (on_gpu, units) in enumerate(groups):
            closes = place == len(groups) - 1
            stages.append(
                Stage(len(stages), units, on_gpu, closes and phase == len(phases) - 1, phase, not place, closes)
            )
    return stages


def _cut_at_barriers(unit: Unit) -> Iterator[Unit]:
    """A group can't be one task where a corpus-wide step makes its shards wait."""
    if not unit.steps:
        yield unit
    for is_wide, run in groupby(unit.steps, lambda step: isinstance(step.module, CorpusStep)):
        steps = tuple(run)
        yield from [Unit(step.label, (step,)) for step in steps] if is_wide else [Unit(unit.name, steps)]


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
