"""The character normalizer on the CPU.

ASCII letters, digits and spaces are most of most text, and are copied 64 bytes at a time. A bit mask of the other
characters in those bytes leads from one table look-up to the next.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import types

from curator_core.kernels.blocks import ALL, BLOCK, between, equal, load_block, with_bits, without_first
from curator_core.kernels.character_table import (
    CODE_POINTS,
    ITSELF,
    LENGTH,
    MAX_GROWTH,
    PADDED,
    POOL_SHIFT,
    CharacterTable,
)
from curator_core.kernels.jit import (
    Bytes,
    Ints,
    checked_address,
    copy_bytes,
    inline,
    intrinsic,
    kernel,
    store8,
    trailing_zeros,
)

_VECTOR = ir.VectorType(ir.IntType(8), BLOCK)
_SPACE = 0x20


def normalize(data: Bytes, starts: Ints, ends: Ints, table: CharacterTable) -> tuple[Bytes, Ints]:
    """The normalized rows laid end to end, with their offsets."""
    # The pages that the output doesn't reach are never touched, and are given back below.
    output = np.empty(MAX_GROWTH * int((ends - starts).sum()) + 2 * BLOCK, np.uint8)
    offsets = _normalize(data, starts, ends, output, *table)
    output.resize(offsets[-1], refcheck=False)
    return output, offsets


def _block(context: Any, builder: Any, array_type: Any, array: Any, position: Any) -> Any:
    address = checked_address(context, builder, array_type, array, position, position.type(BLOCK))
    return builder.bitcast(address, _VECTOR.as_pointer())


@inline
def _look_ups(data: Bytes, position: int) -> np.uint64:
    """A bit for each byte of a block that starts a character other than an ASCII letter, digit or space."""
    block = load_block(data, position)
    letters, digits = between(with_bits(block, 0x20), ord("a"), ord("z")), between(block, ord("0"), ord("9"))
    return ~(letters | digits | equal(block, _SPACE) | between(block, 0x80, 0xBF))


@intrinsic
def _copy_block(_: Any, output: Any, written: Any, data: Any, position: Any, do_lower: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        block = builder.load(_block(context, builder, signature.args[2], *arguments[2:4]), align=1)
        shifted = builder.add(block, builder.select(arguments[4], _VECTOR(0x20), _VECTOR(0)))
        capitals = builder.icmp_unsigned("<", builder.sub(block, _VECTOR(ord("A"))), _VECTOR(26))
        block = builder.select(capitals, shifted, block)
        builder.store(block, _block(context, builder, signature.args[0], *arguments[:2]), align=1)

    return types.void(output, types.int64, data, types.int64, types.boolean), generate


@inline
def _byte(data: Bytes, position: int) -> int:
    return np.int64(data[np.uint64(position)])  # type: ignore[return-value]


@inline
def _decode(data: Bytes, at: int, end: int) -> tuple[int, int, int]:
    """A character's code point, its bytes as one integer, and their number. One that is cut off reads as NUL."""
    first = _byte(data, at)
    if first < 0x80:
        return first, first, 1
    if first < 0xC0 or at + 2 > end:
        return 0, 0, 1
    second = _byte(data, at + 1)
    code_point, spelled = (first & 0x1F) << 6 | second & 0x3F, first | second << 8
    if first < 0xE0:
        return code_point, spelled, 2
    if at + 3 > end:
        return 0, 0, 1
    third = _byte(data, at + 2)
    code_point, spelled = (code_point & 0x3FF) << 6 | third & 0x3F, spelled | third << 16
    if first < 0xF0:
        return code_point, spelled, 3
    if at + 4 > end:
        return 0, 0, 1
    fourth = _byte(data, at + 3)
    return min(code_point << 6 | fourth & 0x3F, CODE_POINTS - 1), spelled | fourth << 24, 4


@kernel
def _normalize(
    data: Bytes,
    starts: Ints,
    ends: Ints,
    output: Bytes,
    do_lower: bool,
    entries: np.ndarray,
    pool: Bytes,
    trie: np.ndarray,
    token_at: np.ndarray,
    tokens: Bytes,
    longest_token: int,
) -> Ints:
    token_starts_plain = trie[0, _SPACE] or trie[0, 48:58].any() or trie[0, 65:91].any() or trie[0, 97:123].any()
    offsets = np.zeros(len(starts) + 1, np.int64)
    written = 0
    for row in range(len(starts)):
        position, end = starts[row], ends[row]
        while position < end:
            base, stop = position, min(position + BLOCK, end)
            in_blocks = base + 2 * BLOCK <= len(data) and not token_starts_plain
            pending = (_look_ups(data, base) if in_blocks else ALL) & (ALL >> np.uint64(base + BLOCK - stop))
            while pending:
                at = base + trailing_zeros(pending)
                pending = without_first(pending)
                if at < position:
                    continue
                if in_blocks:
                    _copy_block(output, written, data, position, do_lower)
                    written += at - position
                if longest_token and trie[0, _byte(data, at)]:
                    state = length = token = 0
                    for ahead in range(at, end):
                        state = trie[state, _byte(data, ahead)]
                        if not state:
                            break
                        if token_at[state] >= 0:
                            token, length = token_at[state], ahead + 1 - at
                    if length:
                        output[written] = output[written + length + 1] = _SPACE
                        copy_bytes(output, written + 1, tokens, token, length)
                        position, written = at + length, written + length + 2
                        continue
                code_point, spelled, width = _decode(data, at, end)
                entry = np.int64(entries[np.uint64(code_point)])
                if entry & ITSELF:
                    padded = (spelled | _SPACE << 8 * width) << 8 | _SPACE
                    store8(output, written, np.uint64(padded if entry & PADDED else spelled))
                else:
                    copy_bytes(output, written, pool, entry >> POOL_SHIFT, 16)
                position, written = at + width, written + (entry & LENGTH)  # type: ignore[assignment]
            if position < stop:
                _copy_block(output, written, data, position, do_lower)
                position, written = stop, written + stop - position
        offsets[row + 1] = written
    return offsets
