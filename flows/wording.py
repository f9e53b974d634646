"""A run's totals in words, the same in the terminal and the UI."""

from typing import Any


def headline(summary: dict[str, Any]) -> str:
    return (
        f"{summary['read']:,} read = {summary['kept']:,} kept + {summary['rejected']:,} rejected"
        f" + {summary['quarantined']:,} quarantined"
    )


def shard_counts(summary: dict[str, Any]) -> str:
    shards, pending = summary["shards"], summary["pending_shards"]
    counts = f"{shards['done']:,} done, {shards['reused']:,} reused, {shards['failed']:,} failed"
    return f"{counts}, {pending:,} not finished" if pending else counts
