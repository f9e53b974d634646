"""Moving data between pandas and cuDF."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from curator_core.data.backends import Backend
from curator_core.data.batch import Batch
from curator_core.modules.base import BatchStep

if TYPE_CHECKING:
    from curator_core.datasets import DocumentDataset


@dataclass(eq=False)
class ToBackend(BatchStep):
    """Moves the data to pandas (the CPU) or cuDF (the GPU)."""

    backend: Backend
    keeps_every_document = True

    def __post_init__(self) -> None:
        if self.backend not in get_args(Backend):
            raise ValueError(f"backend must be 'pandas' or 'cudf', but is {self.backend!r}.")
        self.input_backend = "any"

    def check_backend(self, backend: Backend) -> Backend:
        return self.backend

    def needs(self) -> list[str | None]:
        return []

    def process(self, batch: Batch) -> None:
        # A field moves when a step asks for it, so those that no GPU step reads stay where they are.
        batch.backend = self.backend

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        return dataset.to_backend(self.backend)
