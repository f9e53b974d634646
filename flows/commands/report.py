"""`curate report`."""

from curator_core.flows.commands import OutputArgument, OwnRecipe, app
from curator_core.flows.terminal import errors, inert, out


@app.command()
def report(output: OutputArgument, recipe: OwnRecipe = None) -> None:
    """Write OUT/report.html: what each step removed, and what other limits would do."""
    from curator_core.insight.report import write_report

    written = write_report(output, recipe)
    for note in written.notes:
        errors.print(inert(note, "yellow"))
    out.print(inert(f"Report: {written.location}"))
