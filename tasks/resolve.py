"""The task that does one part of resolving a corpus-wide step."""

from collections.abc import Callable
from typing import Any

from prefect import task

from curator_core.modules.corpus_step import CorpusStep
from curator_core.run.job import Shipment, corpus_steps
from curator_core.run.work import may_pass
from curator_core.tasks.stage import UNCACHED


class Part:
    """A plain object, so that Prefect doesn't search its contents for futures."""

    def __init__(self, name: str, shipment: Shipment, label: str, work: Callable[[CorpusStep], Any]) -> None:
        self.name, self.shipment, self.label, self.work = name, shipment, label, work


def _is_worth_retrying(_task: Any, _task_run: Any, state: Any) -> bool:
    return may_pass(state.data)


@task(
    name="resolve",
    task_run_name="{part.name}",
    retries=2,
    retry_delay_seconds=[1, 4],
    retry_condition_fn=_is_worth_retrying,
    **UNCACHED,
)
def resolve_part(part: Part) -> Any:
    return part.work(corpus_steps(part.shipment.open().recipe)[part.label])
