"""`curate preview`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.padding import Padding
from rich.text import Text

from curator_core.flows.commands import InputsArgument, RecipeArgument, SetOption, app, named_by
from curator_core.flows.terminal import inert, out, table

if TYPE_CHECKING:
    from curator_core.insight.excerpts import Piece
    from curator_core.insight.preview import Preview, StepPreview

_LISTED = 5


@app.command()
def preview(
    recipe: RecipeArgument,
    inputs: InputsArgument = None,
    overrides: SetOption = None,
    sample: Annotated[int, typer.Option(min=1, help="The most documents to try.")] = 1000,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another sample.")] = 0,
    examples: Annotated[int, typer.Option(min=0, help="How many to show for each step.")] = 3,
) -> None:
    """Try a recipe on a sample, and show what each step removes. Writes nothing."""
    from curator_core.insight.preview import preview as run_preview
    from curator_core.recipe.loading import load_recipe

    inputs = inputs or [named_by(recipe, "input", "an INPUT")]
    outcome = run_preview(load_recipe(recipe, overrides or []), inputs, sample, seed, examples)
    for step in outcome.steps:
        if step.examples or step.changes:
            _show_examples(step)
    _show_totals(outcome, seed)


def _show_examples(outcome: "StepPreview") -> None:
    from curator_core.insight.wording import number, requirement

    effects = [f"removes {outcome.removed.total():,}"] * bool(outcome.removed)
    effects += [f"changes {outcome.changed:,}"] * bool(outcome.changed)
    out.print(inert(outcome.step.label, "bold"), f"{' and '.join(effects)} of {outcome.documents:,}")
    for example in outcome.examples:
        score, reasons = outcome.step.score_of(example.rule), [example.rule]
        if score and example.score is not None:
            reasons = [f"{example.rule or 'score'} {number(example.score, score.limits)}"]
            reasons += [f"must be {requirement([limit])}" for limit in score.limits if not limit.passes(example.score)]
        if example.duplicate_of is not None:
            reasons.append(f"duplicates {example.duplicate_of}")
        out.print(" ", inert(example.id, "cyan"), inert(", ".join(filter(None, reasons)), "red"))
        _indented(inert(example.text or "(blank)", "dim"))
    for name, change in outcome.changes:
        out.print(" ", inert(name, "cyan"))
        if change.before is not None:
            _indented(_marked("- ", change.before, "red"))
        _indented(_marked("+ ", change.after, "green"))
    out.print()


def _marked(sign: str, pieces: list["Piece"], style: str) -> Text:
    return Text.assemble(
        sign, *(inert(text.replace("\n", "↵"), style if is_changed else "dim") for text, is_changed in pieces)
    )


def _indented(text: Text) -> None:
    out.print(Padding(text, (0, 0, 0, 4), expand=False), soft_wrap=False)


def _show_totals(outcome: "Preview", seed: int) -> None:
    from curator_core.insight.wording import count, share

    funnel = table("Step", "Documents in", "Removed", "Share", "Changed", numbers_from=1)
    for step in outcome.steps:
        removed, changed = step.removed.total(), f"{step.changed:,}" if step.changed else ""
        funnel.add_row(
            inert(step.step.label), f"{step.documents:,}", f"{removed:,}", share(removed, step.documents), changed
        )
        for rule, amount in step.removed.most_common(4 * _LISTED):
            if rule:
                funnel.add_row(inert(f"  {rule}"), "", f"{amount:,}", share(amount, step.documents), style="dim")
    if outcome.steps:
        out.print(funnel, "")
    documents = count(outcome.documents, "document")
    scope = f"all {documents}" if outcome.is_whole_input else f"a sample of {documents} (seed {seed})"
    out.print(f"Keeps {outcome.kept:,} ({share(outcome.kept, outcome.documents)}) of {scope}.")
    notes = [
        f"Would quarantine {count(n, 'record')} met on the way: {cause}"
        for cause, n in outcome.unreadable.most_common(_LISTED)
    ]
    notes += [f"Would fail: {fault}" for fault in outcome.faults[:_LISTED]]
    if not outcome.is_whole_input:
        across = [step.step.label for step in outcome.steps if step.looks_across]
        notes += [f"{label} compares only the sample's documents; a full run finds more." for label in across]
    for note in notes:
        out.print(inert(note, "yellow"))
