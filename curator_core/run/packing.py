"""Sharing shards out among tasks. Packing never changes a shard's output."""

from collections.abc import Iterator

from curator_core.run.state import Shard

_ONE_LOAD = 136 << 20
"""A little less than a worker holds at once."""
_MOST_LOADS = 4
_SMALLEST_PACK = 2 << 20
_COST_OF_A_FILE = 384 << 10
"""Opening, committing and marking a shard takes about as long as curating this much text."""


def packs(shards: list[Shard], workers: int, is_handed_on: bool) -> Iterator[list[Shard]]:
    """Large packs, since a task has a fixed cost, that shrink towards the end so that all workers finish together.

    One that `is_handed_on` to another stage keeps that stage waiting, and is never more than one load.
    """
    remaining = sum(map(_weight, shards))
    pack: list[Shard] = []
    filled = limit = 0
    for shard in shards:
        if pack and filled + _weight(shard) > limit:
            yield pack
            pack = []
        if not pack:
            loads = 1 if is_handed_on else min(max(remaining // (2 * workers * _ONE_LOAD), 1), _MOST_LOADS)
            filled, limit = 0, min(max(remaining // workers, _SMALLEST_PACK), loads * _ONE_LOAD)
        pack.append(shard)
        filled += _weight(shard)
        remaining -= _weight(shard)
    if pack:
        yield pack


def _weight(shard: Shard) -> int:
    return shard.text_bytes + _COST_OF_A_FILE
