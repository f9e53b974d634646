"""The totals of an output folder."""

import json
from collections import Counter
from contextlib import suppress
from typing import Any

from curator_core.filters.scripts import script_notes
from curator_core.run.barrier import stranded_notes
from curator_core.run.folder import SUMMARY, OutputFolder
from curator_core.run.state import FORMAT, Manifest, shards_of

_COUNTS = ("read", "kept", "rejected", "quarantined", "bytes_read", "bytes_kept")
_STEP_COUNTS = ("documents", "bytes", "rejected", "seconds")


def summarize(folder: OutputFolder, manifest: Manifest, reused: int | None = None) -> dict[str, Any]:
    """What summary.json holds. Of the finished shards, `reused` were found finished by the last run (default: all)."""
    counts = Counter(dict.fromkeys(_COUNTS, 0))
    steps = {step["label"]: Counter(dict.fromkeys(_STEP_COUNTS, 0)) for step in manifest.steps}
    finished = set()
    for shard_name, marker, is_done in folder.markers():
        if is_done:
            finished.add(shard_name)
            counts.update(marker.counts)
            for label, tally in marker.steps.items():
                if label not in steps:  # A reader that rejects records, and so comes before every step.
                    steps = {label: Counter(dict.fromkeys(_STEP_COUNTS, 0)), **steps}
                steps[label].update(tally)
    causes = folder.read_failures()
    unfinished = [shard for source in manifest.sources for shard in shards_of(source) if shard.name not in finished]
    failures = [{"shard": s.name, "file": s.file, "cause": causes[s.name]} for s in unfinished if s.name in causes]
    reused = len(finished) if reused is None else reused
    shards = {"done": len(finished) - reused, "reused": reused, "failed": len(failures)}
    return {
        "format": FORMAT,
        **counts,
        "rejected_by": {label: tally["rejected"] for label, tally in steps.items() if tally["rejected"]},
        "shards": shards,
        "pending_shards": len(unfinished) - len(failures),
        "failures": failures,
        "notes": script_notes(steps) + stranded_notes(folder, manifest),
        "steps": {label: dict(tally) for label, tally in steps.items()},
    }


def current_summary(folder: OutputFolder) -> dict[str, Any]:
    """The folder as it is now, whether its last run has finished, is running or was killed."""
    summary = summarize(folder, folder.require_manifest())
    with suppress(FileNotFoundError, ValueError, KeyError):
        last_run = json.loads((folder.root / SUMMARY).read_bytes())["shards"]
        if last_run["done"] + last_run["reused"] == summary["shards"]["reused"]:
            summary["shards"] |= {"done": last_run["done"], "reused": last_run["reused"]}
    return summary
