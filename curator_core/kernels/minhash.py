"""MinHash signatures (Broder 1997), cut to a few bits for each hash (Li and König 2010), and their LSH bands."""

import numpy as np

from curator_core.kernels.hashing import Hashes, hash_span, scramble
from curator_core.kernels.jit import Bytes, Ints, inline, kernel
from curator_core.kernels.shingles import power_for, shingle

_HALF = np.uint64(32)
# A whole number of vector steps on any processor.
_LANES = 64


@inline
def _permute(factor: np.uint32, value: np.uint64) -> np.uint32:
    """Both halves count: with 32-bit shingles, a corpus of short texts would be full of false matches."""
    return np.uint32(factor * np.uint32(value) + np.uint32(value >> _HALF))


@kernel
def sign(data: Bytes, starts: Ints, ends: Ints, prefixes: Hashes, offsets: Ints, length: int, out: np.ndarray) -> None:
    """Fill a row of `out` for each document. One of fewer than `length` words has its bytes as its only shingle."""
    lanes = -(-out.shape[1] // _LANES) * _LANES
    factors, least = np.empty(lanes, np.uint32), np.empty(lanes, np.uint32)
    for lane in range(lanes):
        factors[lane] = np.uint32(scramble(np.uint64(lane + 1))) | np.uint32(1)
    power = power_for(length)
    for row in range(len(starts)):
        last = offsets[row + 1] - length
        if last < offsets[row]:
            whole = hash_span(data, starts[row], ends[row], 0)
            for lane in range(lanes):
                least[lane] = _permute(factors[lane], whole)
        else:
            least[:] = 0xFFFFFFFF
        for first in range(offsets[row], last + 1, 4):
            a = shingle(prefixes, first, length, power)
            b = shingle(prefixes, min(first + 1, last), length, power)
            c = shingle(prefixes, min(first + 2, last), length, power)
            d = shingle(prefixes, min(first + 3, last), length, power)
            for lane in range(lanes):
                factor = factors[lane]
                pairs = min(_permute(factor, a), _permute(factor, b)), min(_permute(factor, c), _permute(factor, d))
                least[lane] = min(least[lane], min(pairs[0], pairs[1]))
        for lane in range(out.shape[1]):
            out[row, lane] = scramble(np.uint64(least[lane]) | np.uint64(lane) << _HALF)


@kernel
def hash_bands(signatures: Bytes, width: int, bands: int) -> Hashes:
    """From signatures of `width` bytes laid end to end, a row of hashes for each band, and one for the whole."""
    count, size = len(signatures) // width, width // bands
    hashes = np.empty((bands + 1, count), np.uint64)
    for row in range(count):
        whole = np.uint64(0)
        for band in range(bands):
            start = row * width + band * size
            hashes[band, row] = hash_span(signatures, start, start + size, band)
            whole += hashes[band, row]
        hashes[bands, row] = scramble(whole)
    return hashes
