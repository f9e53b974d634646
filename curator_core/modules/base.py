"""Modules: the things that a recipe or a `Sequential` is made of."""

from __future__ import annotations

import inspect
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Self, get_args

from curator_core.data.backends import Backend, InputBackend
from curator_core.errors import BackendError, UsageError

if TYPE_CHECKING:
    from curator_core.data.batch import Batch
    from curator_core.datasets import DocumentDataset
    from curator_core.modules.limits import Limit

GpuUse = Literal["never", "preferred", "required"]


class Module(ABC):
    """A step that takes a dataset on one backend and returns a dataset. Subclasses define `call`."""

    input_backend: InputBackend = "pandas"
    neutral_settings: ClassVar[tuple[str, ...]] = ()
    """Settings that can't change the output, so that a run may resume under other values."""
    redacts: ClassVar[bool] = False
    """Whether the step hides private text. Previews and reports then run it on whatever they show."""
    respells: ClassVar[bool] = False
    """Whether the step writes the text in a form that patterns no longer match, as a normalizer does."""
    keeps_every_document: ClassVar[bool] = False
    """Whether the step is sure to remove no document, and so may come after one that writes tokens."""
    once_per_recipe: ClassVar[bool] = False
    _name: str | None = None
    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        module = super().__new__(cls)
        module._arguments = (args, kwargs)
        return module

    def __init__(self, input_backend: InputBackend = "pandas", name: str | None = None) -> None:
        if input_backend not in get_args(InputBackend):
            raise ValueError(f"input_backend must be 'pandas', 'cudf' or 'any', but is {input_backend!r}.")
        self.input_backend = input_backend
        self._name = name

    @property
    def name(self) -> str:
        return self._name or type(self).__name__

    @name.setter
    def name(self, name: str) -> None:
        self._name = name

    @abstractmethod
    def call(self, dataset: DocumentDataset) -> DocumentDataset: ...

    def __call__(self, dataset: DocumentDataset) -> DocumentDataset:
        from curator_core.datasets import DocumentDataset

        if not isinstance(dataset, DocumentDataset):
            raise TypeError(
                f"{self.name} takes a DocumentDataset, but got {type(dataset).__name__}. "
                "DocumentDataset.from_pandas(frame) makes one."
            )
        self.check_backend(dataset.backend)
        # `call` may assign columns to its dataset; the caller's stays as it was.
        result = self.call(type(dataset)(dataset.df.copy()))
        if not isinstance(result, DocumentDataset):
            raise UsageError(f"{self.name}.call must return a DocumentDataset, but returned {type(result).__name__}.")
        return result

    def check_backend(self, backend: Backend) -> Backend:
        """Raise BackendError unless the module takes `backend`, and return the backend that it hands on."""
        if self.input_backend not in ("any", backend):
            raise BackendError(
                f"{self.name} requires the {self.input_backend} backend, but its input is on {backend}. "
                f'Put ToBackend("{self.input_backend}") before it.'
            )
        return backend

    def check(self) -> None:  # noqa: B027
        """Raise UsageError if a library or file that the module needs is missing or unfit. Runs before any work."""

    def check_after(self, earlier: Sequence[Module], text_field: str) -> None:  # noqa: B027
        """Raise UsageError if the module can't follow these steps. Runs before any work."""

    def gpu_use(self) -> GpuUse:
        """Whether the flow sends this module to a GPU worker. It always does while the data is in cuDF."""
        return "never"

    def leaves(self) -> Iterator[Module]:
        """The steps that this module is made of, in order."""
        yield self

    def settings(self) -> dict[str, Any]:
        """The constructor's parameters with their values."""
        args, kwargs = self._arguments
        bound = inspect.signature(type(self).__init__).bind(self, *args, **kwargs)
        bound.apply_defaults()
        return {name: vars(self).get(name, value) for name, value in list(bound.arguments.items())[1:]}

    def limits(self) -> dict[str, tuple[Limit, ...]]:
        """The scores that the module puts in the ledger, by rule ("" for its only one), with their limits."""
        return {}


class BatchStep(Module):
    """A module that treats each document on its own. Subclasses define `process`, which every interface calls."""

    @abstractmethod
    def process(self, batch: Batch) -> None: ...

    def needs(self) -> list[str | None]:
        """The fields that the step reads. None stands for the text."""
        return [None]

    def adds(self) -> dict[str | None, Any]:
        """The fields that the step writes, with their pandas dtypes (None where that depends on the data)."""
        return {}

    def removes(self) -> list[str]:
        """The fields that the step drops."""
        return []

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        return dataset.map_steps([self])
