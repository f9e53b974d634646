"""One resolve at a barrier: who takes part, how the work is cut, and what comes of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Protocol

import msgspec
import numpy as np
import xxhash

from curator_core.io.storage import Location
from curator_core.modules.corpus_step import CorpusStep
from curator_core.modules.resolve import Corpus, Mail, resolve
from curator_core.run.barrier import Barrier, Entry, Keys, Record
from curator_core.run.folder import OutputFolder
from curator_core.run.mail import Inbox, Sent, send
from curator_core.run.shares import Member, Share, send_unsettled, store_verdicts

SMALLEST_PART, _LARGEST_PART, _PARTS_WANTED = 96 << 20, 192 << 20, 64
_BUCKET_BYTES = 16
# New keys are few if they are a small share of all, and a task can hold their buckets while it sifts the rest.
_FEW_SHARE, _FEW_BUCKETS = 0.25, 32_000_000
_SIFTING_SPEEDUP = 16


class RunTasks(Protocol):
    def __call__(self, name: str, tasks: Sequence[Callable[[CorpusStep], Any]]) -> list[Any]:
        """Call each with the step, on the cluster, and give their results in order."""


class Resolution:
    """`shards` lists those that take part in input order, each with its keys, or None if it has passed the barrier."""

    def __init__(self, barrier: Barrier, step: CorpusStep, shards: Mapping[str, Keys | None]) -> None:
        self._barrier, self._step = barrier, step
        self._names_survivors = "survivor" in step.verdict_schema.names
        self._record = barrier.read_record()
        self._members, self._next_serial = [], self._record.next_serial
        intact = barrier.intact()
        for segment, (shard, keys) in enumerate(shards.items()):
            entry = self._record.shards[shard] if shard in intact else None
            is_new = entry is None or keys not in (None, entry.keys)
            if entry is None or is_new:
                assert keys is not None
                entry, self._next_serial = Entry(keys, self._next_serial), self._next_serial + 1
            self._members.append(Member(shard, segment, entry, is_new, True))
        self._has_withdrawals = len(self._record.shards) > sum(not member.is_new for member in self._members)

    def find_work(self, redoable: Callable[[set[str]], set[str]]) -> bool:
        """Whether anything has changed since the last resolve. `redoable` tells which shards' input is still there."""
        at_risk = {m.shard for m in self._members if m.entry.stranded or (self._has_withdrawals and m.entry.round)}
        self._may_have_orphans = self._names_survivors and bool(at_risk)
        gone = at_risk - redoable(at_risk) if self._may_have_orphans else set()
        self._members = [replace(m, can_be_redone=False) if m.shard in gone else m for m in self._members]
        return self._has_withdrawals or any(m.is_new or (m.entry.stranded and m.can_be_redone) for m in self._members)

    def run(self, run_tasks: RunTasks) -> tuple[Record, set[str]]:
        """The record to write, and the shards for which it changes verdicts that they had before."""
        record = Record(self._record.round + 1, self._next_serial, {m.shard: m.entry for m in self._members})
        new = [member for member in self._members if member.is_new]
        if not self._may_have_orphans and not any(member.entry.keys.count for member in new):
            return record, set()
        exchange = partial(self._exchange, run_tasks)
        corpus = self._corpus(new, exchange)
        pairs = zip(corpus.shares, resolve(self._step, corpus, lambda *call: exchange(*call)[0]), strict=True)
        stores = [
            partial(store_verdicts, share=share, inbox=inbox, round=record.round)
            for share, inbox in pairs
            if self._may_have_orphans or any(member.is_new for member in share.members)
        ]
        results = {shard: result for part in run_tasks("store verdicts", stores) for shard, result in part.items()}
        record.shards |= {shard: entry for shard, (entry, _) in results.items()}
        return record, {shard for shard, (_, is_outdated) in results.items() if is_outdated}

    def _corpus(self, new: list[Member], exchange: Callable[..., tuple[list[Inbox], int]]) -> Corpus:
        keys, weight = sum(m.entry.keys.count for m in self._members), sum(map(self._weight, self._members))
        part = min(max(weight // _PARTS_WANTED, SMALLEST_PART), _LARGEST_PART)
        serials = np.array([member.entry.serial for member in self._members], np.int64)
        share_of = partial(Share, self._barrier, serials=serials, names_survivors=self._names_survivors)
        few = min(keys * _FEW_SHARE, _FEW_BUCKETS // self._step.bucket_count)
        large_shares = [share_of(members) for members in self._runs(part * _SIFTING_SPEEDUP)]

        newcomers: Share | Inbox = share_of(new)
        unsettled = sum(member.entry.keys.count for member in new)
        if self._may_have_orphans and unsettled <= few:
            (newcomers,), unsettled = exchange("find orphans", send_unsettled, [(s,) for s in large_shares], 1)
        if unsettled <= few:
            # Most settled keys will be sifted out, but how many is not known.
            weight = max(2 * weight * unsettled // keys, weight // _SIFTING_SPEEDUP**2)
        shares = large_shares if unsettled <= few else [share_of(members) for members in self._runs(part)]
        firsts = np.array([share.members[0].segment for share in shares])
        return Corpus(shares, firsts, weight // part + 1, newcomers if unsettled <= few else None)

    def _weight(self, member: Member) -> int:
        return member.entry.keys.size + member.entry.keys.count * self._step.bucket_count * _BUCKET_BYTES

    def _runs(self, limit: int) -> Iterator[list[Member]]:
        run, filled = [], 0
        for member in self._members:
            run.append(member)
            filled += self._weight(member)
            if filled >= limit or member is self._members[-1]:
                yield run
                run, filled = [], 0

    def _exchange(
        self, run_tasks: RunTasks, name: str, task: Callable[..., Mail], calls: Sequence[tuple], inboxes: int
    ) -> tuple[list[Inbox], int]:
        """The inboxes, and how many rows they got."""
        # Named by all that decides its content, so that a killed resolve is taken up only by the very same one.
        question = msgspec.json.encode([self._record.round, self._members, len(calls), inboxes])
        outbox = self._barrier.exchange / f"{task.__name__.lstrip('_')}-{xxhash.xxh3_128_hexdigest(question)}"
        sender = partial(_send, self._barrier.folder, outbox, inboxes, task)
        sent: list[Sent] = run_tasks(name, [partial(sender, index, call) for index, call in enumerate(calls)])
        files = [file for result in sent for file in result.files]
        return [Inbox(outbox, files, index) for index in range(inboxes)], sum(result.rows for result in sent)


def _send(
    folder: OutputFolder,
    outbox: Location,
    inboxes: int,
    task: Callable[..., Mail],
    sender: int,
    call: tuple,
    step: CorpusStep,
) -> Sent:
    return send(folder, outbox, sender, task(step, *call), inboxes)
