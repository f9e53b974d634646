"""The task that does one part of resolving a corpus-wide step."""

from collections.abc import Callable
from typing import Any

from prefect import task

from curator_core.modules.corpus_step import CorpusStep
from curator_core.run.job import Shipment, corpus_steps
from curator_core.tasks.stage import RETRIED_ON_IO_ERRORS


class Part:
    """A plain object, so that Prefect doesn't search its contents for futures."""

    def __init__(self, name: str, shipment: Shipment, label: str, work: Callable[[CorpusStep], Any]) -> None:
        self.name, self.shipment, self.label, self.work = name, shipment, label, work


@task(name="resolve", task_run_name="{part.name}", **RETRIED_ON_IO_ERRORS)
def resolve_part(part: Part) -> Any:
    return part.work(corpus_steps(part.shipment.open().recipe)[part.label])
