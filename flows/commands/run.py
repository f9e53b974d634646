"""`curate run`, `retry` and `demo`."""

from pathlib import Path
from typing import Annotated

import typer

from curator_core.errors import UsageError
from curator_core.flows.commands import OutputArgument, RecipeArgument, SetOption, app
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
_DEMO = Path(__file__).parent.parent.parent / "demo"


@app.command()
def run(
    recipe: RecipeArgument,
    inputs: Annotated[
        list[str] | None,
        typer.Argument(metavar="INPUT...", help="Files, folders or globs.", show_default="the recipe's input"),
    ] = None,
    output: Annotated[
        str | None,
        typer.Option("--output", "-o", metavar="OUT", help="The output folder.", show_default="the recipe's output"),
    ] = None,
    workers: Workers = None,
    cluster: Cluster = None,
    format: Annotated[str, typer.Option(metavar="jsonl|jsonl.gz|jsonl.zst|parquet", help="Of kept/.")] = "jsonl",
    overrides: SetOption = None,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace output made under other settings.")] = False,
    shard_timeout: ShardTimeout = None,
) -> None:
    """Run a recipe, or resume it."""
    from curator_core.flows.shell import run_from_shell

    if not inputs or output is None:
        from curator_core.flows.standing import read_standing

        standing = read_standing(recipe)
        inputs = inputs or ([standing.input] if standing.input else None)
        output = standing.output if output is None else output
    if not inputs or output is None:
        missing = "an output folder with -o OUT" if inputs else "an INPUT"
        raise UsageError(f"Give {missing}, since the recipe names none.")
    run_from_shell(recipe, inputs, output, workers, cluster, format, overrides or [], overwrite, shard_timeout)


@app.command()
def retry(
    output: OutputArgument, workers: Workers = None, cluster: Cluster = None, shard_timeout: ShardTimeout = None
) -> None:
    """Run the shards that failed or never finished."""
    from curator_core.flows.shell import run_from_shell
    from curator_core.io.storage import Location
    from curator_core.run.folder import OutputFolder

    root = Location.of(output)
    root.check_is_reachable()
    last = OutputFolder(root).require_manifest().invocation
    if last.recipe is None:
        raise UsageError(f"The recipe of {output} was built in Python. Call `curate` there again, and it resumes.")
    cluster = cluster or last.cluster
    run_from_shell(
        last.recipe, None, output, workers, cluster, last.output_format, last.overrides, False, shard_timeout
    )


@app.command()
def demo(
    output: Annotated[str, typer.Option("--output", "-o", metavar="OUT", help="The output folder.")] = "curate-demo",
) -> None:
    """Run the main job on the sample that ships with the package."""
    from curator_core.flows.shell import run_from_shell

    out.print(inert("Curating a small model-written sample: word count, tokenizer fertility, character normalizer."))
    tokenizer = f"TokenizerFertilityFilter.path_to_tokenizer={_DEMO / 'tokenizer.model'}"
    run_from_shell("main", [str(_DEMO / "sample.jsonl")], output, None, None, "jsonl", [tokenizer], True)
