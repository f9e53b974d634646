"""A chain of modules."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import TYPE_CHECKING, cast

from curator_core.data.backends import Backend
from curator_core.modules.base import BatchStep, Module

if TYPE_CHECKING:
    from curator_core.datasets import DocumentDataset


_Function = Callable[["DocumentDataset"], "DocumentDataset"]


class _FunctionModule(Module):
    """A function from dataset to dataset, which NeMo Curator's chains take too."""

    def __init__(self, function: _Function) -> None:
        if not callable(function) or isinstance(function, type):
            raise TypeError(f"Sequential takes instances of Module and functions of a dataset, but got {function!r}.")
        super().__init__("any", getattr(function, "__name__", type(function).__name__).strip("<>"))
        self.function = function

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        return self.function(dataset)


class Sequential(Module):
    """Runs modules in order, after checking the backends along the whole chain. In a recipe it is one task."""

    def __init__(self, modules: Iterable[Module | _Function], name: str | None = None) -> None:
        super().__init__("any", name)
        self.modules = [module if isinstance(module, Module) else _FunctionModule(module) for module in modules]
        if type(self) is Sequential:  # A generator can't be pickled.
            self._arguments = ((self.modules, name), {})

    def leaves(self) -> Iterator[Module]:
        for module in self.modules:
            yield from module.leaves()

    def check_backend(self, backend: Backend) -> Backend:
        for module in self.modules:
            backend = module.check_backend(backend)
        return backend

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        # Neighbouring batch steps share one pass over each partition, and with it their scans of the text.
        for fusable, modules in groupby(self.leaves(), key=lambda module: type(module).call is BatchStep.call):
            if fusable:
                steps = cast(list[BatchStep], list(modules))
                for step in steps:
                    step.check_backend(dataset.backend)
                dataset = dataset.map_steps(steps)
            else:
                for module in modules:
                    dataset = module(dataset)
        return dataset
