"""`curate steps`."""

import inspect
from typing import Annotated

import typer

from curator_core.flows.commands import app
from curator_core.flows.terminal import inert, out, table


@app.command()
def steps(name: Annotated[str | None, typer.Argument(help="A step, to see its settings.")] = None) -> None:
    """List the steps and their settings."""
    from curator_core.recipe.catalog import purpose_of, spell_default, spell_settings, spell_type
    from curator_core.recipe.registry import available_steps, unknown_step
    from curator_core.recipe.settings import settings_of

    available = available_steps()
    if name is None:
        for step_name, step in sorted(available.items()):
            out.print(inert(step_name, "bold") + inert(f"({spell_settings(step)})", "dim"))
            out.print(inert(f"    {purpose_of(step)}"))
        return
    if name not in available:
        raise unknown_step(name)
    out.print(inert(name, "bold"), inert(inspect.getdoc(available[name]) or "", multiline=True), "", sep="\n")
    listing = table("Setting", "Type", "Default")
    for setting in settings_of(available[name]).values():
        listing.add_row(inert(setting.name), inert(spell_type(setting)), inert(spell_default(setting)))
    out.print(listing)
