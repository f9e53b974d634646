"""Exact deduplication."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import xxhash

from curator_core.data.texts import Texts
from curator_core.dedup.duplicates import Duplicates, signature_bytes, survivors_among
from curator_core.kernels.hashing import Hashes
from curator_core.kernels.jit import Bytes, Floats, Ints

_WIDTH = 16


@dataclass(eq=False)
class ExactDuplicates(Duplicates):
    """Keeps one of the documents that have the same text, or the same value in `text_field`, such as a URL.

    The first in input order survives, or with `keep_highest` the one whose value in that field is highest.
    """

    def signatures(self, texts: Texts) -> np.ndarray:
        digests = b"".join(map(xxhash.xxh3_128_digest, texts.views()))
        return np.frombuffer(digests, np.uint8).reshape(-1, _WIDTH)

    def buckets(self, keys: pa.Table) -> Hashes:
        return signature_bytes(keys).view(np.uint64)[:, 0].copy()[None]

    def matches(self, signatures: Bytes, buckets: Hashes, pinned: int, eligible: int) -> tuple[Ints, Floats]:
        return survivors_among(signatures, buckets, _WIDTH, pinned, eligible)[0], np.ones(len(signatures))
