"""Which runs `curate retry` repeats. Others may write to an output folder, so what it names is not taken on trust."""

import hashlib
from contextlib import suppress
from pathlib import Path

import msgspec

from curator_core.errors import UsageError
from curator_core.flows.home import home
from curator_core.insight.wording import command
from curator_core.recipe.loading import locate_recipe, read_recipe_file
from curator_core.recipe.registry import available_steps, built_in_steps
from curator_core.run.state import Invocation


def remember(asked: Invocation) -> None:
    if asked.recipe is not None:
        with suppress(OSError):
            token = _token(asked)
            token.parent.mkdir(exist_ok=True)
            token.touch()


def check_may_repeat(last: Invocation, output: str, cluster: str | None) -> None:
    """Code and schedulers are used only as this account has used them before. `cluster` is the user's own choice."""
    if last.recipe is None:
        raise UsageError(f"The recipe of {output} was built in Python. Call `curate` there again, and it resumes.")
    if _token(last).exists():
        return
    if _plugins(last) or available_steps() != built_in_steps():
        danger = "may run steps that are not built in"
    elif cluster is None and last.cluster not in (None, "cpu", "gpu"):
        danger = "connects to a scheduler"
    else:
        return
    raise UsageError(
        f"This account has not started the run that {output} describes, and it {danger}. "
        f"If you trust it, this resumes it:\n{command(last, output)}"
    )


def _plugins(asked: Invocation) -> list[str] | str:
    return read_recipe_file(locate_recipe(str(asked.recipe))[0]).plugins


def _token(asked: Invocation) -> Path:
    choices = msgspec.json.encode([asked.recipe, asked.overrides, asked.cluster, _plugins(asked)])
    return home() / "started" / hashlib.sha256(choices).hexdigest()
