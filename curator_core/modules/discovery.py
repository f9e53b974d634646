"""Finding the steps that a package defines, so that a new one needs no registering."""

import inspect
import pkgutil
from importlib import import_module
from types import ModuleType

from curator_core.modules.base import Module


def steps_in_module(module: ModuleType) -> dict[str, type[Module]]:
    return {
        name: value
        for name, value in vars(module).items()
        if inspect.isclass(value)
        and issubclass(value, Module)
        and value.__module__ == module.__name__
        and not inspect.isabstract(value)
        and not name.startswith("_")
    }


def steps_in_package(package: str) -> dict[str, type[Module]]:
    steps: dict[str, type[Module]] = {}
    for found in pkgutil.iter_modules(import_module(package).__path__, f"{package}."):
        steps |= steps_in_module(import_module(found.name))
    return steps
