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
    packed = np.concatenate([[0], np.cumsum(ends - starts)])
    weights = packed + _OFFSET_BYTES * np.arange(len(packed))
    output, offsets = np.empty(MAX_GROWTH * packed[-1], np.uint8), np.zeros(len(packed), np.int64)

    def normalize_piece(rows: slice, start: Future[int], stop: Future[int]) -> None:
        try:
            if start.done():
                start.result()  # After a failure, the remaining pieces give up at once.
            bounds = packed[rows.start : rows.stop + 1] - packed[rows.start]
            text, new_offsets = _through_device(gpu, data, starts[rows], bounds)
            stop.set_result(start.result() + len(text))
        except BaseException as error:
            # The frames hold the piece's device memory, which a retry needs.
            traceback.clear_frames(error.__traceback__)
            stop.set_exception(error)
            raise
        output[start.result() : stop.result()] = text
        np.add(new_offsets[1:], np.int64(start.result()), out=offsets[rows.start + 1 : rows.stop + 1])

    lanes, piece_bytes = LANES, min(max(weights[-1] // LANES, SMALLEST_PIECE), LARGEST_PIECE)
    while True:
        cuts = _cuts(weights, piece_bytes)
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
        if not isinstance(errors[0], MemoryError) or (lanes == 1 and piece_bytes <= np.diff(weights).max()):
            raise errors[0]
        lanes, piece_bytes = 1, piece_bytes // 4


def _cuts(weights: Ints, piece_bytes: int) -> list[int]:
    """Where pieces start. Each is within `piece_bytes`, or else is one row."""
    cuts = [0]
    while cuts[-1] < len(weights) - 1:
        fitting = int(np.searchsorted(weights, weights[cuts[-1]] + piece_bytes, "right")) - 1
        cuts.append(max(fitting, cuts[-1] + 1))
    return cuts


@cache
def _pool(cupy: ModuleType, device_id: int, lanes: int) -> ThreadPoolExecutor:
    """The threads last, because CuPy keeps freed memory for the stream that used it."""

    def start_lane() -> None:
        cupy.cuda.Device(device_id).use()
        cupy.cuda.Stream(non_blocking=True).use()

    return ThreadPoolExecutor(lanes, "normalizer", start_lane)


def _through_device(gpu: GpuKernel, data: Bytes, starts: Ints, bounds: Ints) -> tuple[Bytes, Any]:
    cupy = gpu.cupy
    sent = _pinned(cupy, bounds[-1], np.uint8), _pinned(cupy, len(bounds), np.int64)
    _pack(data, starts, bounds, sent[0])
    sent[1][:] = bounds
    try:
        text, offsets = (cupy.empty(len(array), array.dtype) for array in sent)
        text.set(sent[0])
        offsets.set(sent[1])
        results = gpu.normalize(text, offsets, (0, int(bounds[-1])))
        received = [_pinned(cupy, len(array), array.dtype) for array in results]
        for array, target in zip(results, received, strict=True):
            array.get(out=target, blocking=False)
    finally:
        # Pinned memory must not go back to CuPy's pool while a copy is under way.
        cupy.cuda.get_current_stream().synchronize()
    return received[0], received[1]


def _pinned(cupy: ModuleType, count: int, dtype: Any) -> Any:
    return np.frombuffer(cupy.cuda.alloc_pinned_memory(max(int(count), 1) * np.dtype(dtype).itemsize), dtype, count)


@kernel
def _pack(data: Bytes, starts: Ints, bounds: Ints, target: Bytes) -> None:
    for row in range(len(starts)):
        copy_bytes(target, bounds[row], data, starts[row], bounds[row + 1] - bounds[row])
