"""The first of our code in a served run's process. It is light, so that the workers can start importing at once."""

from importlib import import_module
from typing import Any

from curator_core.flows.forkserver import start_forkserver


def load_flow(module: str, name: str) -> Any:
    start_forkserver()
    return getattr(import_module(module), name)
