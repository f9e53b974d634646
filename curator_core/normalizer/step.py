"""The normalizer as a step."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING
from curator_core.modules.base import BatchStep, GpuUse
from curator_core.normalizer.characters import CharacterNormalizer, Device, checked_device, checked_tokens

if TYPE_CHECKING:
    from curator_core.datasets import DocumentDataset

_shared_normalizer = cache(CharacterNormalizer)
_GPU_USE: dict[Device, GpuUse] = {"cpu": "never", "auto": "preferred", "gpu": "required"}


@dataclass(eq=False)
class NormalizeCharacters(BatchStep):
    """Normalizes characters as BERT does: spaces around punctuation and CJK, no controls, no case or accents.

    `do_lower: false` keeps case and accents. The result has no line breaks, so it goes to a field of its own.
    """

    do_lower: bool = True
    special_tokens: list[str] | None = None
    text_field: str | None = None
    output_field: str = "normalized_text"
    device: Device = "auto"
    input_backend = "any"
    keeps_every_document = True
    respells = True
    neutral_settings = ("device",)

    def __post_init__(self) -> None:
        checked_device(self.device)
        self.special_tokens = list(checked_tokens(self.special_tokens, self.do_lower)) or None

    def gpu_use(self) -> GpuUse:
        return _GPU_USE[self.device]

    def check_device(self) -> None:
        """Raise BackendError if this process can't run the step. `check` can't: the driver may have no GPU."""
        if self.device == "gpu":
            self._normalizer().gpu_kernel()

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        if self.device == "gpu":
            import distributed

            try:
                client = distributed.default_client()
            except ValueError:
                self.check_device()
            else:
                # Dask may give a partition to any worker.
                client.run(self.check_device)
        return super().call(dataset)

    def process(self, batch: Batch) -> None:
        if batch.backend == "cudf" and self.device != "cpu":
            batch.set(self.output_field, self._normalizer().normalize(batch.series(self.text_field)))
        else:
            batch.set(self.output_field, self._normalizer().normalize_texts(batch.texts(self.text_field)))

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def adds(self) -> dict[str | None, Any]:
        return {self.output_field: STRING}

    def _normalizer(self) -> CharacterNormalizer:
        return _shared_normalizer(self.do_lower, tuple(self.special_tokens or ()), self.device)
