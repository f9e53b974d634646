"""A run in the terminal: the progress bar and the closing table."""

import shlex
from typing import Any

from rich import progress as bars

from curator_core.flows.progress import Progress
from curator_core.flows.terminal import errors, inert, out, table

_FAILURES_SHOWN = 50


class ProgressBar(Progress):
    def __init__(self, output: str) -> None:
        self._output = output
        self._shards = 0
        self.bar = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TransferSpeedColumn(),
            bars.TimeRemainingColumn(),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
            speed_estimate_period=600,
        )
        self._task = self.bar.add_task("Starting", total=None)

    def start(self, shards: int, input_bytes: int) -> None:
        self._shards, self._total = 0, shards
        self.bar.reset(self._task, total=input_bytes)
        self.advance(0, 0)

    def advance(self, shards: int, input_bytes: int) -> None:
        self._shards += shards
        self.bar.update(self._task, description=f"{self._shards:,} of {self._total:,} shards")
        self.bar.advance(self._task, input_bytes)

    def finish(self, summary: dict[str, Any]) -> None:
        self.bar.stop()
        show_summary(summary, self._output)


def show_summary(summary: dict[str, Any], output: str) -> None:
    funnel = table("Step", "Documents in", "Removed", "Share", numbers_from=1)
    for label, tally in summary["steps"].items():
        share = f"{tally['rejected'] / tally['documents']:.1%}" if tally["documents"] else "-"
        funnel.add_row(inert(label), f"{tally['documents']:,}", f"{tally['rejected']:,}", share)
    if funnel.row_count:
        out.print(funnel, "")
    out.print(
        f"{summary['read']:,} read = {summary['kept']:,} kept + {summary['rejected']:,} rejected"
        f" + {summary['quarantined']:,} quarantined"
    )
    shards, pending = summary["shards"], summary["pending_shards"]
    counts = f"{shards['done']:,} done, {shards['reused']:,} reused, {shards['failed']:,} failed"
    out.print(f"Shards: {counts}" + (f", {pending:,} not finished" if pending else ""))
    out.print(inert(f"Output: {output.rstrip('/')}/kept"))
    for note in summary.get("notes", []):
        out.print(inert(note, "yellow"))
    for failure in summary["failures"][:_FAILURES_SHOWN]:
        out.print(inert(f"Failed {failure['shard']}: {failure['cause']}", "red"))
    if shards["failed"] > _FAILURES_SHOWN:
        out.print(f"... and {shards['failed'] - _FAILURES_SHOWN:,} more, which `curate status --json` lists.")
    if shards["failed"] or pending:
        out.print(inert(f"To run what is left: curate retry {shlex.quote(output)}"))
