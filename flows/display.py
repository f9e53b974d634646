"""A run in the terminal: the progress bar and the closing table."""

import shlex
from typing import Any

from rich import progress as bars

from curator_core.flows.progress import Progress
from curator_core.flows.terminal import errors, inert, out, table
from curator_core.flows.wording import headline, shard_counts

_FAILURES_SHOWN = 50


class ProgressBar(Progress):
    def __init__(self, output: str) -> None:
        super().__init__()
        self._output = output
        self.live = bars.Progress(
            bars.SpinnerColumn(),
            bars.TextColumn("{task.description}"),
            bars.BarColumn(),
            bars.TransferSpeedColumn(),
            bars.TimeRemainingColumn(),
            console=errors,
            transient=True,
            disable=not errors.is_terminal,
            refresh_per_second=5,
            speed_estimate_period=600,
        )
        self._task = self.live.add_task(self.description, total=None)

    def phase(self, description: str, total_bytes: int | None = None) -> None:
        super().phase(description, total_bytes)
        self.live.remove_task(self._task)
        self._task = self.live.add_task(description, total=total_bytes)

    def update(self, description: str, done_bytes: int) -> None:
        super().update(description, done_bytes)
        self.live.update(self._task, description=description, completed=self.done_bytes)

    def finish(self, summary: dict[str, Any]) -> None:
        if not self.live.disable:
            self.live.stop()
        show_summary(summary, self._output)


def show_summary(summary: dict[str, Any], output: str) -> None:
    funnel = table("Step", "Documents in", "Removed", "Share", numbers_from=1)
    for label, tally in summary["steps"].items():
        share = f"{tally['rejected'] / tally['documents']:.1%}" if tally["documents"] else "-"
        funnel.add_row(inert(label), f"{tally['documents']:,}", f"{tally['rejected']:,}", share)
    if funnel.row_count:
        out.print(funnel, "")
    out.print(headline(summary))
    out.print(f"Shards: {shard_counts(summary)}")
    shards, pending = summary["shards"], summary["pending_shards"]
    out.print(inert(f"Output: {output.rstrip('/')}/kept"))
    for note in summary.get("notes", []):
        out.print(inert(note, "yellow"))
    for failure in summary["failures"][:_FAILURES_SHOWN]:
        out.print(inert(f"Failed {failure['shard']}: {failure['cause']}", "red"))
    if shards["failed"] > _FAILURES_SHOWN:
        out.print(f"... and {shards['failed'] - _FAILURES_SHOWN:,} more, which `curate status --json` lists.")
    if shards["failed"] or pending:
        out.print(inert(f"To run what is left: curate retry {shlex.quote(output)}"))
    else:
        out.print(inert(f"To see what was removed, and why: curate report {shlex.quote(output)}", "dim"))
