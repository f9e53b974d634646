"""Where each shard stands among a recipe's barriers.

Barriers cut a recipe into phases. A shard waits at barrier `n` after phase `n`, and is finished after the last phase.
"""

from collections.abc import Iterable

from curator_core.errors import UsageError
from curator_core.modules.corpus_step import CorpusStep
from curator_core.run.barrier import Barrier, Keys
from curator_core.run.plan import Plan
from curator_core.run.resolution import Resolution, RunTasks
from curator_core.run.state import Shard, shards_of


class Passage:
    """Making one changes nothing, so a run can still be refused after it."""

    def __init__(self, plan: Plan, steps: list[CorpusStep]) -> None:
        self._plan, self._steps = plan, steps
        self.barriers = [Barrier(plan.folder, index) for index in range(len(steps))]
        self.shards = [shard for source in plan.manifest.sources for shard in shards_of(source)]
        self._end = len(steps) + 1
        self._next_phase = dict.fromkeys(plan.finished, self._end) | {shard.name: 0 for shard in plan.pending}
        """Of every shard that takes part. One that failed, or is neither finished nor asked for, holds back nothing."""
        self._damaged: set[str] = set()
        for barrier in self.barriers:
            self._next_phase |= dict.fromkeys(barrier.arrivals().keys() & plan.resumable, barrier.index + 1)
        for barrier in self.barriers:
            past = {shard for shard, phase in self._next_phase.items() if phase > barrier.index + 1}
            self._damaged |= past - barrier.intact()
        if gone := self._damaged - plan.redoable(self._damaged):
            raise UsageError(
                f"The stored keys of the shard {min(gone)} are missing from {plan.folder.state}, and its input has "
                "gone or changed, so new documents can't be checked against it. Use another output folder."
            )

    def has_work(self) -> bool:
        if self._damaged or any(phase < self._end for phase in self._next_phase.values()):
            return True
        return any(self._resolution(barrier).find_work(self._plan.redoable) for barrier in self.barriers)

    def begin(self) -> None:
        self._plan.begin()
        self._send_back(self._damaged)
        for barrier in self.barriers:
            barrier.dismiss_all_but({shard.name for shard in self.due(barrier.index + 1)})

    def due(self, phase: int) -> list[Shard]:
        return [shard for shard in self.shards if self._next_phase.get(shard.name) == phase]

    def advance(self, phase: int, failed: set[str]) -> None:
        self._next_phase |= {shard.name: phase + 1 for shard in self.due(phase)}
        for shard in failed:
            del self._next_phase[shard]
        self._dismiss(failed)
        if phase and failed:
            # A shard can be blamed for a crash just after its commit. Its copies in others are about to come back.
            self._plan.remove_outputs(failed)

    def resolve(self, index: int, run_tasks: RunTasks) -> bool:
        """Bring a barrier's verdicts up to date. Returns whether shards that had passed it must start again."""
        barrier = self.barriers[index]
        resolution, passed = self._resolution(barrier), set()
        if resolution.find_work(self._plan.redoable):
            record, changed = resolution.run(run_tasks)
            passed = {shard for shard in changed if self._next_phase[shard] > index + 1}
            # In this order, nothing that was made from the old verdicts outlives them.
            self._send_back(passed)
            barrier.write_record(record)
        barrier.tidy()
        return bool(passed)

    def _resolution(self, barrier: Barrier) -> Resolution:
        arrivals = barrier.arrivals()
        shards: dict[str, Keys | None] = {
            shard.name: arrivals[shard.name] if self._next_phase[shard.name] == barrier.index + 1 else None
            for shard in self.shards
            if shard.name in self._next_phase
        }
        return Resolution(barrier, self._steps[barrier.index], shards)

    def _send_back(self, shards: set[str]) -> None:
        if shards:
            self._dismiss(shards)
            self._plan.reopen(shards)
            self._next_phase |= dict.fromkeys(shards, 0)

    def _dismiss(self, shards: Iterable[str]) -> None:
        for shard in shards:
            for barrier in self.barriers:
                barrier.dismiss(shard)
