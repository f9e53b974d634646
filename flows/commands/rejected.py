"""`curate rejected`."""

import os
import sys
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from uuid import uuid4

import typer

from curator_core.errors import UsageError
from curator_core.flows.commands import OutputArgument, OwnRecipe, app
from curator_core.flows.terminal import errors, inert, out

if TYPE_CHECKING:
    from curator_core.data.batch import Batch
    from curator_core.io.storage import Location

_FORMATS = ("jsonl", "jsonl.gz", "jsonl.zst")


@app.command()
def rejected(
    output: OutputArgument,
    step: Annotated[str | None, typer.Option(metavar="NAME", help="Only those that this step rejected.")] = None,
    file: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="FILE", help="A new .jsonl, .jsonl.gz or .jsonl.zst file to write."),
    ] = None,
    reasons: Annotated[bool, typer.Option("--reasons", help="Add the step and rule as the field rejected_by.")] = False,
    recipe: OwnRecipe = None,
) -> None:
    """Print the rejected documents as JSON Lines, read back from the inputs."""
    from curator_core.insight.finished import FinishedRun
    from curator_core.insight.rejected import Rejected
    from curator_core.insight.replay import Replay
    from curator_core.insight.wording import count
    from curator_core.io.storage import Location

    run = FinishedRun(output)
    documents = Rejected(run, Replay.of_run(run, recipe), step, reasons)
    if file is None:
        _print(documents)
    else:
        _write(documents, Location.of(file), run.folder.root)
        errors.print(inert(f"Wrote {count(documents.found, 'document')} to {file}"))
    for url, fate in documents.originals.missing.items():
        errors.print(inert(f"{url} {fate}.", "red"))
    if documents.found < documents.total:
        errors.print(inert(f"Missing: {documents.total - documents.found:,} of {documents.total:,} documents.", "red"))
        raise typer.Exit(1)


def _print(batches: Iterable["Batch"]) -> None:
    from curator_core.io.json_output import json_lines

    for batch in batches:
        lines = bytes(json_lines(batch))
        if sys.stdout.isatty():
            out.print(inert(lines.decode(), multiline=True), end="")
        else:
            sys.stdout.buffer.write(lines)
    sys.stdout.flush()


def _write(batches: Iterable["Batch"], target: "Location", output: "Location") -> None:
    from curator_core.io.storage import Location
    from curator_core.io.writers import open_writer

    output_format = next((name for name in _FORMATS if target.name.lower().endswith(f".{name}")), None)
    if output_format is None:
        raise UsageError(f"The name of {target} must end in one of {', '.join(f'.{name}' for name in _FORMATS)}.")
    if target.exists():
        raise UsageError(f"{target} exists already. Choose another name.")
    if target.url.startswith(f"{output}/") and target.parent != output:
        raise UsageError(f"{target} would lie among the run's own files. Choose another folder.")
    target.parent.make_folder()
    staged = Path(target.parent.url if target.is_local else tempfile.gettempdir(), f".curator-{uuid4().hex}")
    try:
        with staged.open("ab") as stream:
            writer = open_writer(stream, output_format)  # type: ignore[arg-type]
            for batch in batches:
                writer.write(batch)
            writer.close()
        Location(os.fspath(staged)).move_to(target)
    finally:
        staged.unlink(missing_ok=True)
