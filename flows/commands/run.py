"""`curate run`, `retry` and `demo`."""

from pathlib import Path
from typing import Annotated

import typer

from curator_core.flows.commands import InputsArgument, OutputArgument, RecipeArgument, SetOption, app, named_by
from curator_core.flows.terminal import inert, out

Workers = Annotated[int | None, typer.Option(min=1, help="Local workers.", show_default="one for each core")]
Cluster = Annotated[
    str | None,
    typer.Option(
        metavar="cpu|gpu|ADDRESS", help="A local cluster, or a Dask scheduler.", show_default="as the recipe needs"
    ),
]
ShardTimeout = Annotated[
    float | None,
    typer.Option(
        metavar="SECONDS",
        help="Fail a shard that makes no progress for this long.",
        show_default="the recipe's, or 1800",
    ),
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace output made under other settings.")]
_DEMO = Path(__file__).parent.parent.parent / "demo"


@app.command()
def run(
    recipe: RecipeArgument,
    inputs: InputsArgument = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help="The output folder.", show_default="the recipe's output"),
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    format: Annotated[str, typer.Option(metavar="jsonl|jsonl.gz|jsonl.zst|parquet", help="Of kept/.")] = "jsonl",
    overrides: SetOption = None,
    overwrite: Overwrite = False,
    shard_timeout: ShardTimeout = None,
) -> None:
    """Run a recipe, or resume it."""
    from curator_core.flows.shell import run_from_shell

    inputs = inputs or [named_by(recipe, "input", "an INPUT")]
    output = named_by(recipe, "output", "an output folder with -o OUT") if output is None else output
    run_from_shell(recipe, inputs, output, workers, cluster, format, overrides or [], overwrite, shard_timeout)


@app.command()
def retry(
    output: OutputArgument,
    workers: Workers = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
    shard_timeout: ShardTimeout = None,
) -> None:
    """Run the shards that failed or never finished."""
    from curator_core.flows.request import last_invocation
    from curator_core.flows.shell import run_from_shell
    from curator_core.flows.trust import check_may_repeat

    last = last_invocation(output)
    check_may_repeat(last, output, cluster)
    recipe, cluster = str(last.recipe), cluster or last.cluster
    run_from_shell(recipe, None, output, workers, cluster, last.output_format, last.overrides, overwrite, shard_timeout)


@app.command()
def demo(
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT", help="The output folder.")] = "curate-demo",
) -> None:
    """Run the main job on the sample that ships with the package."""
    from curator_core.flows.shell import run_from_shell

    out.print(inert("Curating a small model-written sample: word count, tokenizer fertility, character normalizer."))
    tokenizer = f"TokenizerFertilityFilter.path_to_tokenizer={_DEMO / 'tokenizer.model'}"
    run_from_shell("main", [str(_DEMO / "sample.jsonl")], output, None, None, "jsonl", [tokenizer], True)
