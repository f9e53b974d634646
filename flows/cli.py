"""The `curate` command. Each file in commands/ adds its own, and imports the rest of the package only when run."""

import atexit
import gc
import io
import os
import pkgutil
import sys
from importlib import import_module

from curator_core.errors import ShardsFailed, UsageError
from curator_core.flows import commands
from curator_core.flows.terminal import errors, inert

EXIT_FAILED, EXIT_REFUSED = 1, 2


def main() -> None:
    # Imports make many objects and no garbage, and at exit none is worth collecting.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    for stream in sys.stdout, sys.stderr:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    os.environ.setdefault("DO_NOT_TRACK", "1")
    for module in pkgutil.iter_modules(commands.__path__, f"{commands.__name__}."):
        import_module(module.name)
    try:
        commands.app()
    except UsageError as error:
        errors.print(inert(f"Error: {error}", "red", multiline=True))
        sys.exit(EXIT_REFUSED)
    except ShardsFailed:
        sys.exit(EXIT_FAILED)
    except OSError as error:
        errors.print(inert(f"Error: {error}", "red"))
        sys.exit(EXIT_FAILED)
