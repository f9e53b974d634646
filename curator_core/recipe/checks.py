"""What can be known to be wrong with a recipe before any work."""

from collections.abc import Sequence

from curator_core.data.backends import Backend
from curator_core.data.batch import Batch
from curator_core.errors import UsageError
from curator_core.modules.base import BatchStep
from curator_core.modules.outputs import check_outputs
from curator_core.recipe.model import Recipe
from curator_core.recipe.settings import files_of, settings_of


def check_recipe(recipe: Recipe) -> None:
    backend: Backend = "pandas"
    for unit in recipe.units:
        backend = unit.check_backend(backend)
    check_outputs([(step.label, step.module) for step in recipe.steps], recipe.text_field)
    modules = [step.module for step in recipe.steps]
    for index, module in enumerate(modules):
        module.check()
        module.check_after(modules[:index], recipe.text_field)
        for name in settings_of(type(module)):
            files_of(module, name)


def check_fields(recipe: Recipe, samples: Sequence[Batch]) -> None:
    """Refuse a step that reads a field which neither the sampled records nor an earlier step has."""
    if not samples:
        return
    added, removed = {recipe.text_field}, set()
    for step in recipe.steps:
        if not isinstance(step.module, BatchStep):
            return  # Only running it shows what it adds.
        for field in (name or recipe.text_field for name in step.module.needs()):
            is_added = field in added or field.partition(".")[0] in added - {recipe.text_field}
            if not is_added and (field in removed or not any(_has(batch, field) for batch in samples)):
                found = dict.fromkeys(name for batch in samples for name in batch.fields() if name not in removed)
                raise UsageError(
                    f"{step.label} reads the field {field!r}, which the input's first records don't have at that "
                    f"point. Their fields are: {', '.join(map(repr, found))}."
                )
        added = (added | {name or recipe.text_field for name in step.module.adds()}) - set(step.module.removes())
        removed |= set(step.module.removes())


def _has(batch: Batch, field: str) -> bool:
    return field in batch.fields() or bool(batch.records.series(field).notna().any())
