"""Dividing documents by a hash of their text, which no order, file name or worker count can change."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import xxhash

from curator_core.data.batch import Batch
from curator_core.data.texts import STRING, Texts
from curator_core.errors import UsageError
from curator_core.kernels.jit import Floats
from curator_core.modules.base import BatchStep
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit, at_most
from curator_core.shaping.folders import add_folder_level

_SPLITS = ("test", "validation", "train")


@dataclass(eq=False)
class Sample(RangeFilter):
    """Keeps a seeded share of the documents. A smaller share is part of a larger one with the same seed."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        _check_share("Sample", "share", self.share)

    def measure(self, texts: Texts) -> np.ndarray:
        return _draws(texts, f"sample {self.seed}")

    def bounds(self) -> tuple[Limit, ...]:
        return (at_most(self, "share", strict=True),)


@dataclass(eq=False)
class Split(BatchStep):
    """Gives `kept/` and `tokens/` the folders `train`, `validation` and `test`. Copies of a text share a split.

    Without a share, `validation` and `test` get nothing and `train` gets the rest. With no shares at all they are 98%,
    1% and 1%. Each document's split is also written to `output_field`, unless that is null.
    """

    train: float | None = None
    validation: float | None = None
    test: float | None = None
    seed: int = 0
    text_field: str | None = None
    output_field: str | None = "split"
    once_per_recipe = True
    keeps_every_document = True

    def __post_init__(self) -> None:
        shares = {name: getattr(self, name) for name in reversed(_SPLITS) if getattr(self, name) is not None}
        for name, share in shares.items():
            _check_share("Split", name, share)
        excess = sum(shares.values()) - 1
        if (excess if self.train is None else abs(excess)) > 1e-9:
            spelled = " + ".join(f"{name} {share:g}" for name, share in shares.items())
            raise UsageError(f"Split's shares must add up to 1, but {spelled} is {excess + 1:g}.")

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def adds(self) -> dict[str | None, Any]:
        return {self.output_field: STRING} if self.output_field else {}

    def process(self, batch: Batch) -> None:
        draws = _draws(batch.texts(self.text_field), f"split {self.seed}")
        is_default = self.train is self.validation is self.test is None
        validation, test = (0.01, 0.01) if is_default else (self.validation or 0, self.test or 0)
        # The held-out splits grow from opposite ends, so a change to one never moves a document of the other.
        chosen = np.select([draws < test, draws >= 1 - validation], [0, 1], 2)
        splits = Texts.of(list(_SPLITS)).take(chosen)
        add_folder_level(batch, splits, outermost=True)
        if self.output_field:
            batch.set(self.output_field, splits)


def _check_share(step: str, setting: str, share: float) -> None:
    if not 0 <= share <= 1:
        raise UsageError(f"{step}'s {setting} must be from 0 to 1, as in 0.1 for a tenth, but is {share}.")


def _draws(texts: Texts, purpose: str) -> Floats:
    """A number from 0 up to 1 for each text. Draws for different purposes are independent."""
    seed = xxhash.xxh3_64_intdigest(purpose.encode())
    hashes = np.fromiter((xxhash.xxh3_64_intdigest(text, seed) for text in texts.views()), np.uint64, len(texts))
    return (hashes >> np.uint64(11)) * 2.0**-53
