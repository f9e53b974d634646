"""Sharing shards out among tasks. Packing never changes a shard's output."""

from collections.abc import Iterator

from curator_core.run.state import Shard

_LARGEST_PACK = 136 << 20
_SMALLEST_PACK = 2 << 20
_COST_OF_A_FILE = 384 << 10
"""Opening, committing and marking a shard takes about as long as curating this much text."""


def packs(shards: list[Shard], workers: int) -> Iterator[list[Shard]]:
    """Large packs, since a task has a fixed cost, that shrink towards the end so that all workers finish together."""
    remaining = sum(map(_weight, shards))
    pack: list[Shard] = []
    filled = limit = 0
    for shard in shards:
        if pack and filled + _weight(shard) > limit:
            yield pack
            pack = []
        if not pack:
            filled, limit = 0, min(max(remaining // workers, _SMALLEST_PACK), _LARGEST_PACK)
        pack.append(shard)
        filled += _weight(shard)
        remaining -= _weight(shard)
    if pack:
        yield pack


def _weight(shard: Shard) -> int:
    return shard.text_bytes + _COST_OF_A_FILE
