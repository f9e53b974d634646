"""`curate status`."""

import json
from typing import Annotated

import typer

from curator_core.flows.commands import OutputArgument, app


@app.command()
def status(
    output: OutputArgument, as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False
) -> None:
    """Show an output folder's shards, and why any failed. Exits with 1 unless all are done."""
    from curator_core.flows.display import show_summary
    from curator_core.io.storage import Location
    from curator_core.run.folder import OutputFolder
    from curator_core.run.summary import current_summary

    summary = current_summary(OutputFolder(Location.of(output)))
    if as_json:
        print(json.dumps(summary, indent=2))
    else:
        show_summary(summary, output)
    if summary["shards"]["failed"] or summary["pending_shards"]:
        raise typer.Exit(1)
