"""The tasks that process a pack of shards: one for the pack, and within it one for each module."""

from functools import cache
from typing import Any
from uuid import uuid4

from prefect import Task, task
from prefect.cache_policies import NO_CACHE

from curator_core.errors import ShardsFailed
from curator_core.recipe.model import Unit
from curator_core.run.activity import noting
from curator_core.run.job import Shipment
from curator_core.run.state import Shard
from curator_core.run.work import Load, ShardWork, may_pass, pack_name, raise_failures, run_stage

# Prefect's default would hash every argument, which here means every document.
UNCACHED: dict[str, Any] = {"cache_policy": NO_CACHE, "persist_result": False}


class Pack:
    """Shards for one task. It outlives the task's retries, which therefore skip the shards that are settled."""

    def __init__(self, shipment: Shipment, stage_index: int, shards: list[Shard], has_exact_notes: bool) -> None:
        self.shipment, self.stage_index, self.shards = shipment, stage_index, shards
        self.name = pack_name(shards)
        self.note_name, self.has_exact_notes = f"note-{uuid4().hex}", has_exact_notes
        self.works = [ShardWork(shard) for shard in shards]


class PackFailed(ShardsFailed):
    """Some shards of a pack failed. The rest are committed."""

    causes: dict[str, str]
    may_succeed_later: bool


def _is_worth_retrying(_task: Any, _task_run: Any, state: Any) -> bool:
    return getattr(state.data, "may_succeed_later", False) or may_pass(state.data)


RETRIED_ON_IO_ERRORS: dict[str, Any] = {
    "retries": 2,
    "retry_delay_seconds": [1, 4],
    "retry_condition_fn": _is_worth_retrying,
    **UNCACHED,
}


@task(name="shards", task_run_name="{pack.name}", **RETRIED_ON_IO_ERRORS)
def process_pack(pack: Pack) -> None:
    """An I/O error is retried. A failed precondition, a bad file and a step's exception would only come again."""
    job = pack.shipment.open()
    pack.works = [ShardWork(work.shard) if work.may_succeed_later else work for work in pack.works]
    unsettled = [work for work in pack.works if not work.is_done and work.error is None]
    with noting(job.folder, pack.note_name, pack.has_exact_notes):
        run_stage(job, job.stages[pack.stage_index], unsettled, _run_unit)
    try:
        raise_failures(pack.works)
    except ShardsFailed as error:
        failure = PackFailed(str(error))
        failure.causes = {work.shard.name: work.failure for work in pack.works if work.failure}
        failure.may_succeed_later = any(work.may_succeed_later for work in pack.works)
        # The cause stays behind: a user's exception may not survive the trip to the driver.
        raise failure from None


class _ModuleCall:
    def __init__(self, unit: Unit, load: Load) -> None:
        self.unit, self.load = unit, load


def _run_module(call: _ModuleCall) -> None:
    call.load.check_backend(call.unit)
    call.load.apply(call.unit)


@cache
def _module_task(name: str) -> Task[[_ModuleCall], None]:
    return Task(_run_module, name=name, task_run_name="{call.unit.name}: {call.load.name}", **UNCACHED)


def _run_unit(unit: Unit, load: Load) -> None:
    try:
        _module_task(unit.name)(_ModuleCall(unit, load))
    except ShardsFailed:
        pass  # Each failed shard holds its own error, and the others go on.
    except Exception as error:
        load.fail(error)
