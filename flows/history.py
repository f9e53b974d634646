"""Keeping Prefect's history true: nothing stays Running once its process is gone."""

import socket
import time
from contextlib import suppress
from uuid import UUID

import httpx
import msgspec
import psutil
from prefect import get_client
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas import filters
from prefect.client.schemas.objects import FlowRun, StateType, TaskRun
from prefect.exceptions import ObjectNotFound
from prefect.runtime import flow_run as current_flow_run
from prefect.states import Cancelled, Crashed, State

from curator_core.flows.home import home

_UNFINISHED = [StateType.SCHEDULED, StateType.PENDING, StateType.RUNNING]
_PAGE = 200
# Tasks' states reach the database as events, which the server records once a second.
_EVENT_DELAY_SECONDS = 1.6


def unfinished_tasks(client: SyncPrefectClient, flow_run_id: UUID) -> list[TaskRun]:
    wanted = filters.TaskRunFilter(
        flow_run_id=filters.TaskRunFilterFlowRunId(any_=[flow_run_id]),
        state=filters.TaskRunFilterState(type=filters.TaskRunFilterStateType(any_=_UNFINISHED)),
    )
    tasks: list[TaskRun] = []
    while len(page := client.read_task_runs(task_run_filter=wanted, limit=_PAGE, offset=len(tasks))) == _PAGE:
        tasks += page
    return tasks + page


def close_tasks(flow_run_id: UUID, state: State) -> None:
    """Give `state` to the run's unfinished tasks, none of which has a worker any more."""
    with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
        earlier, tasks = None, unfinished_tasks(client, flow_run_id)
        while earlier != (states := {task.state_id for task in tasks}):
            time.sleep(_EVENT_DELAY_SECONDS)
            earlier, tasks = states, unfinished_tasks(client, flow_run_id)
        for task in tasks:
            client.set_task_run_state(task.id, state.fresh_copy(), force=True)


class LostTasks:
    """The current run's tasks whose workers were lost, and which can't say so themselves."""

    def __init__(self) -> None:
        self.any = False
        self._due: list[tuple[float, UUID, str]] = []

    def add(self, task_run_id: UUID, message: str) -> None:
        self.any = True
        self._due.append((time.monotonic() + _EVENT_DELAY_SECONDS, task_run_id, message))

    def close_known(self, early: float = 0) -> None:
        messages = {task_id: message for due, task_id, message in self._due if due <= time.monotonic() + early}
        if not messages:
            return
        self._due = [entry for entry in self._due if entry[1] not in messages]
        with suppress(httpx.HTTPError), get_client(sync_client=True) as client:
            for task in unfinished_tasks(client, UUID(current_flow_run.id)):
                family = [task.id, *(getattr(parent, "id", None) for parent in task.task_inputs.get("__parents__", []))]
                if message := next((messages[member] for member in family if member in messages), None):
                    client.set_task_run_state(task.id, Crashed(message=message), force=True)

    def close_all(self) -> None:
        """For when no task is running. A lost worker may also have taken word of earlier tasks with it."""
        self.close_known(early=_EVENT_DELAY_SECONDS)
        close_tasks(UUID(current_flow_run.id), Crashed(message="Its worker was lost."))


class _Process(msgspec.Struct):
    host: str
    pid: int
    started: float
    run_count: int

    def is_gone(self) -> bool:
        try:
            process = psutil.Process(self.pid)
            return abs(process.create_time() - self.started) > 5 or process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True


def register(flow_run: FlowRun) -> None:
    """Note which process does this run, so that `close_abandoned_runs` can tell if it was killed."""
    this = psutil.Process()
    with suppress(OSError):
        (home() / "runs").mkdir(exist_ok=True)
        entry = _Process(socket.gethostname(), this.pid, this.create_time(), flow_run.run_count)
        (home() / "runs" / str(flow_run.id)).write_bytes(msgspec.json.encode(entry))


def close_abandoned_runs(client: SyncPrefectClient) -> None:
    for path in (home() / "runs").glob("*"):
        with suppress(OSError, ValueError, httpx.HTTPError):
            process = msgspec.json.decode(path.read_bytes(), type=_Process)
            if process.host == socket.gethostname() and process.is_gone():
                path.unlink()
                with suppress(ObjectNotFound):
                    _close(client, client.read_flow_run(UUID(path.name)), process.run_count)


def _close(client: SyncPrefectClient, run: FlowRun, run_count: int) -> None:
    if run.run_count != run_count:  # It has been retried since.
        return
    was_cancelled = run.state_type in (StateType.CANCELLING, StateType.CANCELLED)
    state: State = (
        Cancelled() if was_cancelled else Crashed(message="Its process was killed. Running it again resumes it.")
    )
    if run.state_type in (StateType.RUNNING, StateType.CANCELLING):
        client.set_flow_run_state(run.id, state.fresh_copy(), force=True)
    elif not was_cancelled and run.state_type != StateType.CRASHED:
        return
    for task in unfinished_tasks(client, run.id):
        client.set_task_run_state(task.id, state.fresh_copy(), force=True)
