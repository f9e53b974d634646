"""The subcommands of `curate`."""

from typing import Annotated

import typer

app = typer.Typer(
    help="Turn raw text into training data for language models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

RecipeArgument = Annotated[str, typer.Argument(metavar="RECIPE", help="A recipe's file, or a shipped recipe's name.")]
InputsArgument = Annotated[list[str], typer.Argument(metavar="INPUT...", help="Files, folders or globs.")]
OutputArgument = Annotated[str, typer.Argument(metavar="OUT", help="The output folder of a run.")]
SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="Step.setting=value", help="Change one setting. May be repeated.")
]
