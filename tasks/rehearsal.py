"""The task that tries users' own modules on a sample, before any work."""

from prefect import task

from curator_core.errors import UsageError
from curator_core.io.listing import InputFile
from curator_core.io.sampling import first_batches
from curator_core.run.job import Shipment
from curator_core.run.steps import rehearse
from curator_core.tasks.stage import UNCACHED


@task(name="check modules", task_run_name="check modules", **UNCACHED)
def check_modules(shipment: Shipment, files: list[InputFile]) -> None:
    job = shipment.open()
    samples = list(first_batches(files, job.recipe.text_field, job.recipe.id_field, job.recipe.needs_text))
    if samples:
        try:
            rehearse(job.recipe.steps, max(samples, key=len), job.input_fields)
        except UsageError as error:
            raise type(error)(str(error)) from None
