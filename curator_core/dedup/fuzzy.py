"""Near-duplicate removal by MinHash and locality-sensitive hashing."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from curator_core.data.texts import Texts
from curator_core.dedup.duplicates import Duplicates, signature_bytes, survivors_among
from curator_core.kernels import minhash
from curator_core.kernels.hashing import Hashes
from curator_core.kernels.jit import Bytes, Floats, Ints
from curator_core.kernels.shingles import word_prefixes

_HASHES, _LARGEST_DEFAULT_BAND, _MOST_HASHES = 112, 8, 4096


@dataclass(eq=False)
class FuzzyDuplicates(Duplicates):
    """Removes documents whose word n-grams are nearly those of a kept one, by MinHash (FineWeb, Penedo et al. 2024).

    `threshold` is a Jaccard similarity. There are 14 `bands` of 8 hashes (`band_size`), or for a threshold too low for
    those, more bands of fewer. The first in input order survives, or with `keep_highest` the one whose value in that
    field is highest.
    """

    threshold: float = 0.75
    ngram: int = 5
    bands: int | None = None
    band_size: int | None = None

    def __post_init__(self) -> None:
        if not 0 < self.threshold <= 1:
            raise ValueError(f"threshold must be above 0 and at most 1, but is {self.threshold}.")
        for name in ("ngram", "bands", "band_size"):
            if (value := getattr(self, name)) is not None and not 1 <= value <= _MOST_HASHES:
                raise ValueError(f"{name} must be from 1 to {_MOST_HASHES}, but is {value}.")
        if self._hashes > _MOST_HASHES:
            raise ValueError(f"bands times band_size must be at most {_MOST_HASHES}, but is {self._hashes}.")

    @property
    def bucket_count(self) -> int:
        return self._bands + 1

    def signatures(self, texts: Texts) -> np.ndarray:
        signatures = np.empty((len(texts), self._hashes), self._hash_type)
        minhash.sign(*texts.arrays, *word_prefixes(*texts.arrays), self.ngram, signatures)
        return signatures

    def buckets(self, keys: pa.Table) -> Hashes:
        signatures = signature_bytes(keys)
        return minhash.hash_bands(signatures.ravel(), signatures.shape[1], self._bands)

    def matches(self, signatures: Bytes, buckets: Hashes, pinned: int, eligible: int) -> tuple[Ints, Floats]:
        # Hashes that are cut short also agree by chance.
        chance = 256.0**-self._hash_type.itemsize
        needed = math.ceil(self._hashes * (self.threshold + (1 - self.threshold) * chance) - 1e-9)
        survivors, agreed = survivors_among(signatures.view(self._hash_type), buckets, needed, pinned, eligible)
        return survivors, (agreed / self._hashes - chance) / (1 - chance)

    @property
    def _band_size(self) -> int:
        """By default the largest at which a pair at the threshold more often than not shares a band."""
        sizes = range(_LARGEST_DEFAULT_BAND, 0, -1)
        fitting = (size for size in sizes if (self.bands or _HASHES // size) * self.threshold**size >= 1)
        return self.band_size or next(fitting, 1)

    @property
    def _bands(self) -> int:
        return self.bands or max(_HASHES // self._band_size, 1)

    @property
    def _hashes(self) -> int:
        return self._bands * self._band_size

    @property
    def _hash_type(self) -> np.dtype:
        """Just wide enough for a band to have 64 bits, so that unrelated documents don't meet in a bucket."""
        return np.dtype(np.uint8 if self._band_size >= 8 else np.uint16 if self._band_size >= 4 else np.uint32)
