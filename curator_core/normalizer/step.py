"""The normalizer as a step."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING
from curator_core.modules.base import BatchStep, GpuUse
from curator_core.normalizer.characters import CharacterNormalizer, Device, checked_device, checked_tokens

_normalizer = cache(CharacterNormalizer)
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
    neutral_settings = ("device",)

    def __post_init__(self) -> None:
        checked_device(self.device)
        self.special_tokens = list(checked_tokens(self.special_tokens, self.do_lower)) or None

    def gpu_use(self) -> GpuUse:
        return _GPU_USE[self.device]

    def process(self, batch: Batch) -> None:
        normalizer = _normalizer(self.do_lower, tuple(self.special_tokens or ()), self.device)
        batch.set(self.output_field, normalizer.normalize_texts(batch.texts(self.text_field)))

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def adds(self) -> dict[str | None, Any]:
        return {self.output_field: STRING}
