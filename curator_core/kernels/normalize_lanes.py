"""The GPU normalizer for text in host memory.

The rows go through in pieces, on several threads that each have a stream and pinned buffers. One piece's copies then
overlap another's kernels, and the host's own copying, which is the slowest part, is spread over several cores.
"""

import traceback
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from types import ModuleType
from typing import Any

import numpy as np

from curator_core.kernels.character_table import MAX_GROWTH
from curator_core.kernels.jit import Bytes, Ints, copy_bytes, kernel
from curator_core.kernels.normalize_gpu import GpuKernel

LANES = 8
SMALLEST_PIECE, LARGEST_PIECE = 1 << 20, 8 << 20
_OFFSET_BYTES = 8


def normalize(gpu: GpuKernel, data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Ints]:
    """The normalized rows laid end to end, with their offsets. The device needs room for the longest row only."""
    nbytes = int((ends - starts).sum())
    output, offsets = np.empty(MAX_GROWTH * nbytes, np.uint8), np.zeros(len(starts) + 1, np.int64)

    def normalize_piece(rows: slice, start: Future[int], stop: Future[int]) -> None:
        try:
            if start.done():
                start.result()  # After a failure, the remaining pieces give up at once.
            text, new_offsets = _through_device(gpu, data, starts[rows], ends[rows])
            stop.set_result(start.result() + len(text))
        except BaseException as error:
            # The frames hold the piece's device memory, which a retry needs.
            traceback.clear_frames(error.__traceback__)
            stop.set_exception(error)
            raise
        output[start.result() : stop.result()] = text
        np.add(new_offsets[1:], np.int64(start.result()), out=offsets[rows.start + 1 : rows.stop + 1])

    lanes, piece_bytes = LANES, min(max(nbytes // LANES, SMALLEST_PIECE), LARGEST_PIECE)
    while True:
        cuts = _cuts(starts, ends, piece_bytes)
        # Where a piece's output goes is known once the piece before has been counted.
        places: list[Future[int]] = [Future() for _ in cuts]
        places[0].set_result(0)
        pool = _pool(gpu.cupy, gpu.device_id, lanes)
        pieces = [
            pool.submit(normalize_piece, slice(*cuts[n : n + 2]), *places[n : n + 2]) for n in range(len(cuts) - 1)
        ]
        wait(pieces)
        errors = [error for piece in pieces if (error := piece.exception())]
        if not errors:
            output.resize(offsets[-1], refcheck=False)
            return output, offsets
        if not isinstance(errors[0], MemoryError) or (
            lanes == 1 and piece_bytes <= (ends - starts).max() + _OFFSET_BYTES
        ):
            raise errors[0]
        lanes, piece_bytes = 1, piece_bytes // 4


@kernel
def _cuts(starts: Ints, ends: Ints, piece_bytes: int) -> list[int]:
    """Where pieces start, and the last one ends. With its offsets each is within `piece_bytes`, or else is one row."""
    cuts, room = [], 0
    for row in range(len(starts)):
        size = ends[row] - starts[row] + _OFFSET_BYTES
        if size > room:
            cuts.append(row)
            room = piece_bytes
        room -= size
    cuts.append(len(starts))
    return cuts


@cache
def _pool(cupy: ModuleType, device_id: int, lanes: int) -> ThreadPoolExecutor:
    """The threads last, because CuPy keeps freed memory for the stream that used it."""

    def start_lane() -> None:
        cupy.cuda.Device(device_id).use()
        cupy.cuda.Stream(non_blocking=True).use()

    return ThreadPoolExecutor(lanes, "normalizer", start_lane)


def _through_device(gpu: GpuKernel, data: Bytes, starts: Ints, ends: Ints) -> tuple[Bytes, Any]:
    cupy, nbytes = gpu.cupy, int((ends - starts).sum())
    sent = _pinned(cupy, nbytes, np.uint8), _pinned(cupy, len(starts) + 1, np.int64)
    _pack(data, starts, ends, *sent)
    try:
        text, offsets = (cupy.empty(len(array), array.dtype) for array in sent)
        text.set(sent[0])
        offsets.set(sent[1])
        results = gpu.normalize(text, offsets, (0, nbytes))
        received = [_pinned(cupy, len(array), array.dtype) for array in results]
        for array, target in zip(results, received, strict=True):
            array.get(out=target, blocking=False)
    finally:
        # Pinned memory must not go back to CuPy's pool while a copy is under way.
        cupy.cuda.get_current_stream().synchronize()
    return received[0], received[1]


def _pinned(cupy: ModuleType, count: int, dtype: Any) -> Any:
    return np.frombuffer(cupy.cuda.alloc_pinned_memory(max(count, 1) * np.dtype(dtype).itemsize), dtype, count)


@kernel
def _pack(data: Bytes, starts: Ints, ends: Ints, text: Bytes, offsets: Ints) -> None:
    offsets[0] = 0
    for row in range(len(starts)):
        copy_bytes(text, offsets[row], data, starts[row], ends[row] - starts[row])
        offsets[row + 1] = offsets[row] + ends[row] - starts[row]
