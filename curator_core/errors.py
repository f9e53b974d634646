"""Errors, sorted by what a run does about them. Each takes one message, so that it survives the trip from a worker."""

from collections.abc import Iterable
from difflib import get_close_matches
from importlib import import_module
from types import ModuleType


class UsageError(ValueError):
    """A mistake that can be seen before any work starts. The run is refused."""


class BackendError(UsageError):
    """A module was given data on another backend than it takes, or the backend or device is not there."""


class NoDataFiles(UsageError):
    """A folder or glob holds nothing to read, which for a schedule is no mistake."""


class InputError(ValueError):
    """A file can't be read. Its shard fails and the others go on."""


class ShardsFailed(RuntimeError):
    """A run finished every shard that it could, and some failed."""


def unknown(kind: str, name: str, choices: Iterable[str]) -> UsageError:
    """An error for a misspelt name that suggests the nearest choice, or else lists them all."""
    choices = sorted(choices)
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(name.casefold(), folded, n=1)
    hint = f"Did you mean {folded[nearest[0]]!r}?" if nearest else f"The choices are: {', '.join(choices) or 'none'}."
    return UsageError(f"Unknown {kind} {name!r}. {hint}")


def import_extra(module: str, extra: str, needed_by: str) -> ModuleType:
    """Import an optional library, or say how to install it."""
    try:
        return import_module(module)
    except ImportError as error:
        raise UsageError(
            f"{needed_by} needs {module}, which can't be imported ({error}). "
            f'Install it with `pip install ".[{extra}]"` in the curator-core checkout.'
        ) from error
