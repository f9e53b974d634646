"""The flows behind deployments. Their parameters are the run form, so they are flat and described."""

from pathlib import PurePath
from typing import Annotated, Any

from prefect.runtime import deployment, flow_run
from prefect.states import State
from pydantic import Field

from curator_core.errors import NoDataFiles
from curator_core.flows import served
from curator_core.flows.flow import NothingToDo, conclude, curator_flow, run_name
from curator_core.flows.request import Request, last_invocation, prepare
from curator_core.flows.standing import read_standing
from curator_core.io.storage import CREDENTIAL_IN_URL
from curator_core.io.writers import OutputFormat

# The server checks this before it stores a run's parameters.
_NO_CREDENTIAL: dict[str, Any] = {"pattern": rf"^(?![\s\S]*(?:{CREDENTIAL_IN_URL}))"}


Input = Annotated[
    str,
    Field(
        title="Input",
        description="A file, folder or glob on the serving machine, or a URL such as s3://bucket/raw (no credentials).",
        json_schema_extra=_NO_CREDENTIAL,
    ),
]
Output = Annotated[
    str,
    Field(
        title="Output",
        description="The output folder or URL. Running into the same one again does only what is new or failed.",
        json_schema_extra=_NO_CREDENTIAL,
    ),
]
Cluster = Annotated[
    str,
    Field(
        title="Cluster",
        description="Where to run: auto starts local workers, on GPUs if the recipe needs them.",
        json_schema_extra={"enum": [*served.cluster_choices()]},
    ),
]
Workers = Annotated[int, Field(title="Workers", description="Local CPU workers; 0 is one for each core.", ge=0)]
Format = Annotated[OutputFormat, Field(title="Format", description="The format of the files in kept/.")]
Overrides = Annotated[
    list[Annotated[str, Field(json_schema_extra=_NO_CREDENTIAL)]],
    Field(title="Setting overrides", description="Changes to the recipe, such as WordCountFilter.min_words=80."),
]
Overwrite = Annotated[
    bool, Field(title="Overwrite", description="Replace output that was made under other settings, rather than stop.")
]


@curator_flow("curate", lambda: run_name(deployment.name, flow_run.parameters["output"]), has_form=True)
def run_recipe(
    input: Input,
    output: Output,
    cluster: Cluster = "auto",
    workers: Workers = 0,
    format: Format = "jsonl",
    overrides: Overrides = [],  # noqa: B006
    overwrite: Overwrite = False,
) -> State:
    """Run the recipe that the deployment is named after."""

    def make_request() -> Request:
        recipe = served.recipe_named(str(deployment.name))
        changes = [override for override in overrides if override.strip()]
        served.check_overrides(recipe, changes)
        where = served.allowed_cluster(cluster)
        try:
            return prepare(recipe, input.strip(), output.strip(), workers or None, where, format, changes, overwrite)
        except NoDataFiles:
            if input == read_standing(recipe).input:
                raise NothingToDo("The input holds no files at present.") from None
            raise

    return conclude(make_request)


@curator_flow("curate-retry", lambda: f"retry {PurePath(flow_run.parameters['output']).name}", has_form=True)
def retry_shards(output: Output, cluster: Cluster = "auto", workers: Workers = 0) -> State:
    """Run the shards of an output folder that failed or never finished, with the settings it was made with."""

    def make_request() -> Request:
        last = last_invocation(output.strip())
        recipe = served.recipe_matching(last.recipe)
        served.check_overrides(recipe, last.overrides)
        where = served.allowed_cluster(last.cluster if cluster == "auto" and last.cluster else cluster)
        return prepare(recipe, None, output.strip(), workers or None, where, last.output_format, last.overrides, False)

    return conclude(make_request)
