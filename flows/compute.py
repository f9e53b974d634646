"""Taking a plan's pending shards through the recipe, on the cluster."""

from prefect.context import FlowRunContext

from curator_core.flows.dispatch import dispatch
from curator_core.flows.request import Request
from curator_core.flows.runner import ClusterRunner
from curator_core.io.sampling import spread
from curator_core.run.job import Job, Shipment, split_stages
from curator_core.run.plan import Plan
from curator_core.run.steps import runs_on_batches
from curator_core.tasks.rehearsal import check_modules


def compute(request: Request, plan: Plan) -> dict[str, str]:
    """Carry out the plan, and return the cause for each shard that failed."""
    if not plan.pending:
        plan.begin()
        return {}
    context = FlowRunContext.get()
    assert context is not None and isinstance(context.task_runner, ClusterRunner)
    runner = context.task_runner
    with runner.connected(request.cluster, request.workers, most_useful=len(plan.pending)):
        stages = split_stages(request.recipe, runner.has_gpu)
        on_gpu = any(stage.on_gpu for stage in stages)
        runner.check_can_run(stages)
        job = Job(request.recipe, request.folder, request.output_format, stages, request.input_fields)
        shipment = Shipment(job)
        if not all(map(runs_on_batches, request.recipe.steps)):
            with runner.routed(on_gpu):
                check_modules.submit(shipment, spread(request.files)).result()

        pending = {shard.name for shard in plan.pending}
        earlier = {shard: cause for shard, cause in request.folder.read_failures().items() if shard not in pending}
        failures: dict[str, str] = {}
        plan.begin()
        try:
            dispatch(runner, job, shipment, plan.pending, range(len(stages)), failures)
        finally:
            request.folder.write_failures(earlier | failures)
    return failures
