import pytest

from curator_core.io.reading import Span
from curator_core.run.packing import packs
from curator_core.run.state import Shard

SHARDS = [Shard(f"a.{n}", "a.jsonl", "/a.jsonl", Span(0, 32 << 20), False) for n in range(100)]


@pytest.mark.parametrize(("is_handed_on", "largest"), [(False, 16), (True, 4)])
def test_packs_hold_each_shard_once_and_shrink_towards_the_end(is_handed_on, largest):
    found = list(packs(SHARDS, 2, is_handed_on))
    assert [shard for pack in found for shard in pack] == SHARDS
    sizes = list(map(len, found))
    assert sizes == sorted(sizes, reverse=True)
    assert (sizes[0], sizes[-1]) == (largest, 1)
