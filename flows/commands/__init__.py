"""The subcommands of `curate`."""

from typing import Annotated, Literal

import typer

from curator_core.errors import UsageError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    context_settings={"help_option_names": ["-h", "--help"]},
    pretty_exceptions_enable=False,
)

RecipeArgument = Annotated[str, typer.Argument(metavar="RECIPE", help="A recipe's file, or a shipped recipe's name.")]
InputsArgument = Annotated[
    list[str] | None,
    typer.Argument(metavar="INPUT", help="Files, folders or globs.", show_default="the recipe's input"),
]
OutputArgument = Annotated[str, typer.Argument(metavar="OUT", help="The output folder of a run.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="Step.setting=value", help="Change one setting. May be repeated.")
]
OwnRecipe = Annotated[
    str | None,
    typer.Option(
        "--recipe", metavar="RECIPE", help="The run's recipe, to let its plugins run where text must be cleaned again."
    ),
]


def named_by(recipe: str, key: Literal["input", "output"], argument: str) -> str:
    """What the recipe has in place of an argument that was not given."""
    from curator_core.flows.standing import read_standing

    if value := getattr(read_standing(recipe), key):
        return value
    raise UsageError(f"Give {argument}, since the recipe names none.")


def _show_version(is_asked: bool) -> None:
    if is_asked:
        from importlib.metadata import version

        print(f"curator-core {version('curator-core')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Turn raw text into training data for language models. Try `curate demo` first."""
