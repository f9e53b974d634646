"""A run's work in one process, with neither Prefect nor Dask: bare_run.py RECIPE INPUT OUTPUT."""

import gc
import sys

from curator_core.flows.request import prepare
from curator_core.run.job import Job, split_stages
from curator_core.run.lock import exclusive
from curator_core.run.plan import make_plan
from curator_core.run.work import ShardWork, raise_failures, run_stage


def main(recipe: str, inputs: str, output: str) -> None:
    gc.set_threshold(100_000)  # As in a worker.
    request = prepare(recipe, inputs, output, None, None, "jsonl", [], False)
    with exclusive(request.folder):
        plan = make_plan(request.folder, request.recipe, request.files, request.invocation, overwrite=False)
        plan.begin()
        job = Job(request.recipe, request.folder, "jsonl", split_stages(request.recipe, has_gpu=False))
        works = [ShardWork(shard) for shard in plan.pending]
        run_stage(job, job.stages[0], works, lambda unit, load: load.apply(unit))
    raise_failures(works)


if __name__ == "__main__":
    main(*sys.argv[1:])
