"""Taking a plan's pending shards through the recipe, on the cluster."""

from functools import partial

from prefect.context import FlowRunContext

from curator_core.errors import ShardsFailed
from curator_core.flows.dispatch import dispatch
from curator_core.flows.request import Request
from curator_core.flows.resolving import ResolveFailed, run_tasks
from curator_core.flows.runner import ClusterRunner
from curator_core.io.sampling import spread
from curator_core.run.columns import shared_columns
from curator_core.run.job import Job, Shipment, corpus_steps, split_stages
from curator_core.run.passage import Passage
from curator_core.run.plan import Plan
from curator_core.run.steps import runs_on_batches
from curator_core.tasks.rehearsal import check_modules


def compute(request: Request, plan: Plan) -> dict[str, str]:
    """Carry out the plan, and return the cause for each shard that failed."""
    passage = Passage(plan, list(corpus_steps(request.recipe).values()))
    if not passage.has_work():
        passage.begin()
        return {}
    context = FlowRunContext.get()
    assert context is not None and isinstance(context.task_runner, ClusterRunner)
    runner = context.task_runner
    most_useful = len(passage.shards if passage.barriers else plan.pending)
    with runner.connected(request.cluster, request.workers, max(most_useful, 1)):
        stages = split_stages(request.recipe, runner.has_gpu)
        on_gpu = any(stage.on_gpu for stage in stages)
        runner.check_can_run(stages)
        job = Job(request.recipe, request.folder, request.output_format, stages, request.input_fields)
        if request.output_format == "parquet":
            job.columns = shared_columns(plan.manifest.sources, request.recipe)
        shipment = Shipment(job)
        if not all(map(runs_on_batches, request.recipe.steps)):
            with runner.routed(on_gpu):
                check_modules.submit(shipment, spread(request.files)).result()

        earlier = request.folder.read_failures()
        failures: dict[str, str] = {}
        passage.begin()
        try:
            _run_phases(runner, job, shipment, passage, failures)
        finally:
            tried = {shard.name for shard in plan.pending}
            request.folder.write_failures({shard: earlier[shard] for shard in earlier.keys() - tried} | failures)
    return failures


def _run_phases(
    runner: ClusterRunner, job: Job, shipment: Shipment, passage: Passage, failures: dict[str, str]
) -> None:
    """Usually one pass. It starts over for shards whose verdicts change, as when a shard fails after a barrier."""
    phase, labels = 0, list(corpus_steps(job.recipe))
    while phase <= len(passage.barriers):
        try:
            if phase and passage.resolve(phase - 1, partial(run_tasks, runner, shipment, labels[phase - 1])):
                phase = 0
                continue
        except ResolveFailed as error:
            # They stay at their barriers, so that a retry starts from there.
            waiting = [shard.name for later in range(len(passage.barriers) + 1) for shard in passage.due(later)]
            if not waiting:
                raise ShardsFailed(str(error)) from error
            failures.update(dict.fromkeys(waiting, str(error)))
            return
        shards = passage.due(phase)
        if shards:
            dispatch(runner, job, shipment, shards, job.stages_of(phase), failures)
        failed = {shard.name for shard in shards} & failures.keys()
        passage.advance(phase, failed)
        phase = 0 if phase and failed else phase + 1
