"""`curate why`."""

from typing import TYPE_CHECKING, Annotated

import typer
from rich.table import Table

from curator_core.flows.commands import OutputArgument, OwnRecipe, app
from curator_core.flows.terminal import errors, inert, out, table

if TYPE_CHECKING:
    from curator_core.insight.redaction import Redaction
    from curator_core.insight.steps import StepInfo
    from curator_core.insight.story import Story


@app.command()
def why(
    output: OutputArgument,
    name: Annotated[str, typer.Argument(metavar="ID", help="A document's id, or its FILE:RECORD.")],
    text: Annotated[bool, typer.Option("--text", help="Also print its text, read back from the input.")] = False,
    recipe: OwnRecipe = None,
) -> None:
    """Tell what happened to one document. Exits with 1 if no document has the id."""
    from curator_core.insight.finished import FinishedRun
    from curator_core.insight.originals import Originals
    from curator_core.insight.redaction import Redaction
    from curator_core.insight.replay import NotReproducible, Replay
    from curator_core.insight.story import find
    from curator_core.insight.wording import count

    run = FinishedRun(output)
    redaction, originals, matches = Redaction(Replay.of_run(run, recipe)), Originals(run), 0
    for matches, story in enumerate(find(run, name), 1):
        if matches > 1:
            out.print()
        _tell(story, run.steps, redaction)
        if text and story.row["fate"] != "quarantined":
            try:
                content = story.text(originals, redaction)
            except NotReproducible as obstacle:
                errors.print(inert(f"The text is withheld, because the recipe redacts and {obstacle}.", "yellow"))
                continue
            if content is None:
                fate = originals.missing.get(story.shard.source.url, "no longer holds it")
                errors.print(inert(f"There is no text to show: the input {fate}.", "yellow"))
            else:
                out.print("", inert(content, multiline=True), sep="\n")
    if matches > 1:
        out.print(f"\n{matches:,} documents have this id.")
    if not matches:
        unfinished = f" ({count(run.unfinished_shards, 'shard')} did not finish)" if run.unfinished_shards else ""
        errors.print(inert(f"No document in {output} has the id {name!r}{unfinished}.", "red"))
        raise typer.Exit(1)


def _tell(story: "Story", steps: list["StepInfo"], redaction: "Redaction") -> None:
    from curator_core.insight.tallies import plain_cause
    from curator_core.insight.wording import count

    row = story.row
    name, survivor, rule = (
        row[column] and redaction.strings_or([row[column]], "(hidden)")[0] for column in ("id", "duplicate_of", "rule")
    )
    if row["fate"] == "quarantined":
        verdict = f"quarantined: {plain_cause(row['rule'])}"
    elif row["fate"] == "rejected":
        is_declared = any(step.label == row["step"] and step.score_of(row["rule"]) for step in steps)
        verdict = f"rejected by {row['step']}" + (f", rule {row['rule'] if is_declared else rule}" if rule else "")
    else:
        verdict = "kept"
    out.print(inert(name, "bold"), "was", inert(verdict, "green" if row["fate"] == "kept" else "red"))
    size = "" if row["bytes"] is None else f", {count(row['bytes'], 'byte')} of text"
    out.print(inert(f"From {story.shard.source.url}, record {row['record']}{size}"))
    if survivor:
        similarity = "" if row["similarity"] is None else f", with similarity {row['similarity']:.3g}"
        out.print(inert(f"It duplicates {survivor}{similarity}"))
    if steps and row["fate"] != "quarantined":
        out.print("", _scores(story, steps))


def _scores(story: "Story", steps: list["StepInfo"]) -> Table:
    """A step with several rules has a row for each, below its own."""
    from curator_core.insight.wording import number, requirement

    listing, is_reached = table("Step and rule", "Score", "Must be", "Result"), True
    listing.columns[1].justify = "right"

    def add(name: str, result: str, score: str = "", limits: str = "") -> None:
        style = {"rejected": "red", "fails": "red", "not reached": "dim"}.get(result, "")
        listing.add_row(*(inert(cell, style) for cell in (name, score, limits, result)))

    for step in steps:
        deciding_rule = story.row["rule"] or "" if step.label == story.row["step"] else None
        outcome = "rejected" if deciding_rule is not None else "passes" if is_reached else "not reached"
        scores = story.scores(step)
        if all(score.rule for score, _ in scores):
            add(step.label, outcome)
        for score, value in scores:
            result = "passes" if all(limit.passes(value) for limit in score.limits) else "fails"
            result = outcome if not score.rule or score.rule == deciding_rule else result
            name = f"  {score.rule}" if score.rule else step.label
            add(name, result, number(value, score.limits), requirement(score.limits))
        is_reached &= deciding_rule is None
    return listing
