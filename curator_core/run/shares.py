"""Stored keys as the tasks of a resolve read them, and their verdicts as those tasks store them."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from msgspec.structs import replace

from curator_core.io.storage import Location
from curator_core.kernels.jit import Ints, Mask
from curator_core.modules.corpus_step import (
    SEGMENT_BITS,
    CorpusStep,
    Standing,
    Verdicts,
    column,
    numbered,
    with_column,
)
from curator_core.modules.resolve import Mail, Tables
from curator_core.run.barrier import Barrier, Entry


@dataclass(frozen=True)
class Member:
    """A shard that takes part in a resolve."""

    shard: str
    segment: int
    entry: Entry
    is_new: bool
    can_be_redone: bool


@dataclass(frozen=True)
class Share:
    """The keys of some shards, without those that lost to a survivor which is still there."""

    barrier: Barrier
    members: list[Member]
    serials: Ints
    """Of all members of the resolve, by segment."""
    names_survivors: bool

    def __iter__(self) -> Iterator[pa.Table]:
        for member in self.members:
            yield from self.keys_of(member)

    def keys_of(self, member: Member) -> Iterator[pa.Table]:
        keys = self.barrier.read_keys(member.shard, member.entry.keys)
        tables = numbered(keys, member.segment, Standing.NEW if member.is_new else Standing.SETTLED)
        if not (self.names_survivors and member.entry.round):
            yield from tables
            return
        verdicts, is_orphan = self.earlier_verdicts(member)
        standings = np.full(member.entry.keys.count, Standing.SETTLED, np.int8)
        orphaned = Standing.ORPHANED if member.can_be_redone else Standing.STRANDED
        standings[column(verdicts, "row")] = np.where(is_orphan, orphaned, -1)
        for table in tables:
            own, standings = np.split(standings, [len(table)])
            yield with_column(table, "standing", own).filter(own >= 0)

    def earlier_verdicts(self, member: Member) -> tuple[pa.Table, Mask]:
        """A settled shard's verdicts, and which of them have lost their survivor."""
        verdicts = pa.concat_tables(self.barrier.read_verdicts(member.shard, member.entry))
        return verdicts, ~np.isin(column(verdicts, "survivor"), self.serials)


def send_unsettled(_: CorpusStep, share: Share) -> Mail:
    for member in share.members:
        if member.is_new or (member.entry.round and share.earlier_verdicts(member)[1].any()):
            for keys in share.keys_of(member):
                unsettled = keys.filter(column(keys, "standing") != Standing.SETTLED)
                yield unsettled, np.zeros(len(unsettled), np.int64)


def store_verdicts(step: CorpusStep, share: Share, inbox: Tables, round: int) -> dict[str, tuple[Entry, bool]]:
    """The new entry of each shard that has one, and whether what was made from the shard before is now wrong."""
    verdicts, entries = Verdicts(step, inbox), {}
    for member in share.members:
        own, stranded, is_outdated = verdicts.of_segment(member.segment), 0, False
        if share.names_survivors:
            own = with_column(own, "survivor", share.serials[column(own, "survivor") >> SEGMENT_BITS])
        if not member.is_new:
            if not (share.names_survivors and member.entry.round):
                continue
            earlier, is_orphan = share.earlier_verdicts(member)
            if not is_orphan.any():
                continue
            if member.can_be_redone:
                is_outdated = not own.drop_columns("survivor").equals(
                    earlier.filter(is_orphan).drop_columns("survivor")
                )
                standing = ~is_orphan
            else:
                standing = ~np.isin(column(earlier, "row"), column(own, "row"))
                stranded = int((standing & is_orphan).sum())
            own = Verdicts(step, [own, earlier.filter(standing)]).table
        size = _write(share.barrier, own, share.barrier.verdicts(member.shard, round)) if len(own) else 0
        entry = replace(member.entry, round=round if size else 0, verdicts_size=size, stranded=stranded)
        entries[member.shard] = entry, is_outdated
    return entries


def _write(barrier: Barrier, table: pa.Table, target: Location) -> int:
    staged = barrier.folder.new_staged_file()
    with staged.open("wb") as file, pa.ipc.new_stream(file, table.schema) as writer:
        writer.write_table(table)
    size = staged.stat().st_size
    Location(str(staged)).move_to(target)
    return size
