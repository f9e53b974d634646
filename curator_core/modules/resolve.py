"""Reaching verdicts on more keys than one process can hold, in rounds of tasks that hand tables to each other.

Keys that share a bucket, directly or through others, are judged in one part. So the verdicts are exactly those that
`judge` would give on all keys at once, however the work is cut.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pyarrow as pa

from curator_core.kernels import clusters
from curator_core.kernels.hashing import Hashes, HashIndex, first_equal
from curator_core.kernels.jit import Ints
from curator_core.modules.corpus_step import SEGMENT_BITS, CorpusStep, column

Tables = Iterable[pa.Table]
"""Tables that can be gone through more than once."""
Mail = Iterator[tuple[pa.Table, Ints]]
"""Tables, each with the inbox that each of its rows goes to."""

_PLACE = (1 << SEGMENT_BITS) - 1


class Exchange(Protocol):
    def __call__(self, name: str, task: Callable[..., Mail], calls: Sequence[tuple], inboxes: int) -> Sequence[Any]:
        """Run `task(step, *call)` for each call. To a later task, an inbox is the Tables sent to it, in order."""


@dataclass
class Corpus:
    shares: Sequence[Any]
    """The numbered keys, in runs of whole segments. Passed to a task, each is Tables."""
    first_segments: Ints
    parts: int
    newcomers: Any = None
    """The keys that are not settled, if they are few. Settled keys that share no bucket with them are left out."""


def resolve(step: CorpusStep, corpus: Corpus, exchange: Exchange) -> Sequence[Any]:
    """An inbox of verdicts for each share."""
    shares, parts, firsts = corpus.shares, corpus.parts, corpus.first_segments
    calls = [(share, corpus.newcomers, parts) for share in shares]
    if step.bucket_count == 1 or parts == 1:
        keys = exchange("share out keys", _send_keys, calls, parts)
    else:
        buckets = exchange("share out buckets", _send_buckets, calls, parts)
        (links,) = exchange("find candidates", _send_links, [(inbox,) for inbox in buckets], 1)
        members = exchange("group candidates", _send_groups, [(links, firsts, parts)], len(shares))
        keys = exchange("share out candidates", _send_members, list(zip(shares, members, strict=True)), parts)
    return exchange("judge", _send_verdicts, [(inbox, firsts) for inbox in keys], len(shares))


def sort_mail(mail: Sequence[tuple[pa.Table, Ints]], inboxes: int) -> dict[int, pa.Table]:
    """The rows for each inbox that gets any."""
    table = pa.concat_tables(table for table, _ in mail).combine_chunks()
    if inboxes == 1:
        return {0: table} if len(table) else {}
    # NumPy sorts 16-bit numbers in linear time.
    kind = np.uint16 if inboxes <= 1 << 16 else np.int64
    addresses = np.concatenate([addresses.astype(kind) for _, addresses in mail])
    runs = np.split(np.argsort(addresses, kind="stable"), np.cumsum(np.bincount(addresses))[:-1])
    return {inbox: table.take(rows) for inbox, rows in enumerate(runs) if len(rows)}


def _relevant(step: CorpusStep, share: Tables, newcomers: Tables | None) -> Iterator[tuple[pa.Table, Hashes]]:
    sieve = None
    if newcomers is not None:
        sieve = HashIndex(np.concatenate([np.empty(0, np.uint64), *(step.buckets(k).ravel() for k in newcomers)]))
    for keys in share:
        buckets = step.buckets(keys)
        if sieve is not None:
            passed = np.zeros(buckets.shape, bool)
            passed.ravel()[sieve.find(buckets.ravel())[0]] = True
            rows = np.flatnonzero(passed.any(axis=0))
            keys, buckets = keys.take(rows), buckets[:, rows]
        yield keys, buckets


def _joined(inbox: Tables) -> pa.Table | None:
    tables = list(inbox)
    return pa.concat_tables(tables).combine_chunks() if tables else None


def _part_of(hashes: Hashes, parts: int) -> Ints:
    # The low bits, since tables within a part are addressed by the high ones.
    return ((hashes & np.uint64(_PLACE)) * np.uint64(parts) >> np.uint64(SEGMENT_BITS)).view(np.int64)


def _share_of(rows: Ints, first_segments: Ints) -> Ints:
    return np.searchsorted(first_segments, rows >> SEGMENT_BITS, "right") - 1


def _send_keys(step: CorpusStep, share: Tables, newcomers: Tables | None, parts: int) -> Mail:
    for keys, buckets in _relevant(step, share, newcomers):
        yield keys, _part_of(buckets[0], parts)


def _send_buckets(step: CorpusStep, share: Tables, newcomers: Tables | None, parts: int) -> Mail:
    for keys, buckets in _relevant(step, share, newcomers):
        hashes = buckets.ravel()
        yield pa.table({"bucket": hashes, "row": np.tile(column(keys, "row"), len(buckets))}), _part_of(hashes, parts)


def _send_links(_: CorpusStep, inbox: Tables) -> Mail:
    """Each member of a bucket is linked to one of them, so a million copies make a million links."""
    if entries := _joined(inbox):
        rows, firsts = column(entries, "row"), first_equal(column(entries, "bucket"))
        later = np.flatnonzero(firsts != np.arange(len(firsts), dtype=np.int32))
        yield pa.table({"row": rows[later], "other": rows[firsts[later]]}), np.zeros(len(later), np.int64)


def _send_groups(_: CorpusStep, links: Tables, first_segments: Ints, parts: int) -> Mail:
    """The links stream through a forest of four bytes for each key."""
    sizes: dict[int, int] = defaultdict(int)
    for rows in (np.sort(column(table, name)) for table in links for name in ("row", "other")):
        for last in rows[np.diff(rows >> SEGMENT_BITS, append=-1) != 0].tolist():
            sizes[last >> SEGMENT_BITS] = max(sizes[last >> SEGMENT_BITS], (last & _PLACE) + 1)
    bases = np.cumsum([0, *(sizes[segment] for segment in range(max(sizes, default=-1) + 1))])
    parents = np.full(bases[-1], -1, np.int32 if bases[-1] < 1 << 31 else np.int64)
    for table in links:
        ends = (column(table, name) for name in ("row", "other"))
        clusters.join(parents, *(bases[rows >> SEGMENT_BITS] + (rows & _PLACE) for rows in ends))
    for segment in range(len(bases) - 1):
        places = np.flatnonzero(parents[bases[segment] : bases[segment + 1]] >= 0)
        rows, groups = places + (segment << SEGMENT_BITS), clusters.roots(parents, places + bases[segment])
        yield pa.table({"row": rows, "part": groups % parts}), _share_of(rows, first_segments)


def _send_members(_: CorpusStep, share: Tables, inbox: Tables) -> Mail:
    if members := _joined(inbox):
        rows, parts = column(members, "row"), column(members, "part")
        for keys in share:
            places = np.minimum(np.searchsorted(rows, column(keys, "row")), len(rows) - 1)
            linked = rows[places] == column(keys, "row")
            yield keys.filter(linked), parts[places[linked]]


def _send_verdicts(step: CorpusStep, inbox: Tables, first_segments: Ints) -> Mail:
    if keys := _joined(inbox):
        verdicts = step.judge(keys)
        yield verdicts, _share_of(column(verdicts, "row"), first_segments)
