"""Checking what a user asked for, as far as that needs no server and no cluster."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import cast, get_args
from uuid import uuid4

from curator_core.data.cudf_bridge import import_gpu_library
from curator_core.errors import BackendError, UsageError, unknown
from curator_core.flows.standing import DEFAULT_SHARD_TIMEOUT, read_standing
from curator_core.flows.trust import remember
from curator_core.io.listing import InputFile, Paths, list_inputs
from curator_core.io.sampling import first_batches
from curator_core.io.storage import Location, refuse_credentials
from curator_core.io.writers import OutputFormat
from curator_core.modules.base import BatchStep
from curator_core.recipe.checks import check_fields, check_recipe
from curator_core.recipe.loading import RecipeSource, load_recipe
from curator_core.recipe.model import Recipe
from curator_core.run.folder import OutputFolder
from curator_core.run.job import needs_gpu
from curator_core.run.plan import unfinished_inputs
from curator_core.run.state import Invocation


@dataclass
class Request:
    recipe: Recipe
    files: list[InputFile]
    input_fields: tuple[str, ...]
    folder: OutputFolder
    invocation: Invocation
    workers: int | None
    cluster: str | None
    overwrite: bool
    shard_timeout: float

    @property
    def output_format(self) -> OutputFormat:
        return cast(OutputFormat, self.invocation.output_format)


def prepare(
    source: RecipeSource,
    inputs: Paths | None,
    output: str | os.PathLike[str],
    workers: int | None,
    cluster: str | None,
    output_format: str,
    overrides: Sequence[str],
    overwrite: bool,
    shard_timeout: float | None = None,
) -> Request:
    """With no `inputs`, the request is for the output folder's unfinished shards."""
    if output_format not in get_args(OutputFormat):
        raise unknown("format", output_format, get_args(OutputFormat))
    if workers is not None and workers < 1:
        raise UsageError(f"workers must be at least 1, but is {workers}.")
    refuse_credentials(cluster, *overrides)
    recipe = load_recipe(source, overrides)
    check_recipe(recipe)
    if shard_timeout is None:
        shard_timeout = read_standing(recipe.reference).shard_timeout if recipe.reference else DEFAULT_SHARD_TIMEOUT
    if not shard_timeout > 0:
        raise UsageError(f"The shard timeout must be more than 0 seconds, but is {shard_timeout}.")
    folder = OutputFolder(Location.of(output), run_id=uuid4().hex)
    folder.root.check_is_reachable()
    if inputs is None:
        files, inputs = unfinished_inputs(folder), folder.require_manifest().invocation.inputs
    else:
        inputs = [inputs] if isinstance(inputs, str | os.PathLike) else inputs
        for location in map(Location.of, inputs[:1]):
            location.check_is_reachable()
        files = list_inputs(inputs, folder.root)
    folder.check_is_ours()
    samples = []
    if _needs_samples(recipe):
        samples = list(first_batches(files, recipe.text_field, recipe.id_field, recipe.needs_text))
    check_fields(recipe, samples)
    fields = tuple(dict.fromkeys(field for batch in samples for field in batch.fields()))
    patterns = [Location.of(path).url for path in inputs]
    invocation = Invocation(recipe.reference, recipe.overrides, patterns, output_format, cluster)
    cluster = _choose_cluster(recipe, cluster)
    remember(invocation)
    return Request(recipe, files, fields, folder, invocation, workers, cluster, overwrite, shard_timeout)


def last_invocation(output: str) -> Invocation:
    root = Location.of(output)
    root.check_is_reachable()
    return OutputFolder(root).require_manifest().invocation


def _needs_samples(recipe: Recipe) -> bool:
    """Reading any record costs this process half a second of setting Numba up, and most recipes read only the text."""
    modules = [step.module for step in recipe.steps]
    only_known_fields = all(isinstance(module, BatchStep) and not module.removes() for module in modules)
    return not only_known_fields or bool(set(recipe.named_fields()) - {recipe.text_field})


def _choose_cluster(recipe: Recipe, cluster: str | None) -> str | None:
    if cluster not in (None, "cpu", "gpu") and ":" not in str(cluster):
        raise UsageError(f"The cluster is cpu, gpu or a scheduler's address such as tcp://host:8786, not {cluster!r}.")
    if cluster == "cpu" and needs_gpu(recipe):
        raise BackendError(f"The recipe {recipe.name} needs a GPU, but the cluster is cpu. Use --cluster gpu.")
    if cluster is None and needs_gpu(recipe):
        cluster = "gpu"
    if cluster == "gpu":
        import_gpu_library("dask_cuda")
    return cluster
