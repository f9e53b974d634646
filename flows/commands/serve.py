"""`curate serve`."""

import os
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from curator_core.flows.commands import app
from curator_core.flows.terminal import errors


@app.command()
def serve(
    recipes: Annotated[
        Path | None,
        typer.Argument(metavar="RECIPES_DIR", help="A folder of recipes.", show_default="the shipped recipes"),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The UI's port, on loopback.")] = 4200,
    clusters: Annotated[
        list[str] | None,
        typer.Option("--cluster", metavar="ADDRESS", help="A Dask scheduler that runs may choose. May be repeated."),
    ] = None,
) -> None:
    """Start the Prefect UI, with a deployment for each recipe."""
    from curator_core.flows.shell import quieten

    quieten()
    from prefect.settings import get_current_settings

    from curator_core.flows import served
    from curator_core.flows.server import lasting_server
    from curator_core.io.storage import refuse_credentials

    # Each run is a process of its own, which learns from these what it may do.
    if recipes:
        os.environ[served.RECIPES_VARIABLE] = str(recipes.absolute())
    if clusters:
        refuse_credentials(*clusters)
        os.environ[served.CLUSTERS_VARIABLE] = " ".join(clusters)
    served.served_recipes()
    with ExitStack() as stack:
        server = None if get_current_settings().api.url else stack.enter_context(lasting_server(port))
        errors.print("Starting.")
        from curator_core.flows import serving

        serving.serve(server)
