"""Launching the character normalizer's CUDA kernels on text that is on the device."""

from importlib.resources import files
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from curator_core.kernels import character_table
from curator_core.kernels.character_table import LENGTH, POOL_SHIFT, CharacterTable
from curator_core.kernels.jit import Bytes

THREADS = 256
TILE = 16 * THREADS
KERNELS = ("locate_tiles", "count_tiles", "write_tiles")
OPTIONS = ("--std=c++17",)
# cuDF gives a column 64-bit offsets from this size on.
_WIDE_FROM = 2**31 - 1


def cuda_source(has_tokens: bool) -> str:
    shared = ("CODE_POINTS", "MAX_GROWTH", "LENGTH", "ITSELF", "PADDED", "POOL_SHIFT")
    constants = {"THREADS": THREADS, "HAS_TOKENS": int(has_tokens)}
    constants |= {name: getattr(character_table, name) for name in shared}
    definitions = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return definitions + "#line 1\n" + files(__package__).joinpath("normalize.cu").read_text()


class _Job(NamedTuple):
    """The kernels' one parameter, `Job` in normalize.cu. Arrays are given by their addresses."""

    byte_lengths: int
    byte_outputs: int
    entries: int
    pool: int
    trie: int
    token_at: int
    tokens: int
    longest_token: int
    text: int = 0
    begin: int = 0
    end: int = 0
    origin: int = 0
    offsets: int = 0
    offset_bytes: int = 0
    rows: int = 0
    tiles: int = 0
    first_rows: int = 0
    carries: int = 0
    sizes: int = 0
    output: int = 0
    new_offsets: int = 0
    new_offset_bytes: int = 0


# CuPy passes an array of one element by value.
_BY_VALUE = np.dtype([(name, np.int64) for name in _Job._fields])


class GpuKernel:
    """The compiled kernels and their tables, on the device that is current when this is made."""

    def __init__(self, cupy: ModuleType, table: CharacterTable) -> None:
        self.cupy = cupy
        self.device_id: int = cupy.cuda.get_device_id()
        module = cupy.RawModule(code=cuda_source(table.longest_token > 0), options=OPTIONS)
        self._locate, self._count, self._write = map(module.get_function, KERNELS)
        tables = *_byte_tables(table), table.entries, table.pool, table.trie, table.token_at, table.tokens
        self._tables = [cupy.asarray(array) for array in tables]
        self._job = _Job(*[array.data.ptr for array in self._tables], longest_token=table.longest_token)  # type: ignore[misc]
        # Other streams will read the tables.
        cupy.cuda.get_current_stream().synchronize()

    def normalize(self, text: Any, offsets: Any, bounds: tuple[int, int] | None = None) -> tuple[Any, Any]:
        """The normalized bytes and offsets of the rows `text[offsets[i]:offsets[i + 1]]`, on the current stream.

        Offsets have 32 or 64 bits. Their first and last, as `bounds`, save a wait for the device.
        """
        cupy, rows = self.cupy, len(offsets) - 1
        begin, end = bounds or offsets[:: max(rows, 1)].get()[[0, -1]].tolist()
        origin = begin - (text.data.ptr + begin) % 16
        # A row that starts at the very end also needs a tile.
        tiles = (end - origin) // TILE + 1
        first_rows, carries, sizes = (cupy.empty(tiles + 1, np.int64) for _ in range(3))
        job = self._job._replace(
            text=text.data.ptr,
            begin=begin,
            end=end,
            origin=origin,
            offsets=offsets.data.ptr,
            offset_bytes=offsets.itemsize,
            rows=rows,
            tiles=tiles,
            first_rows=first_rows.data.ptr,
            carries=carries.data.ptr,
            sizes=sizes.data.ptr,
        )
        _launch(self._locate, tiles // THREADS + 1, job)
        _launch(self._count, tiles, job)
        starts = cupy.cumsum(sizes)
        size = int(starts[-1])
        output = cupy.empty(size, np.uint8)
        new_offsets = cupy.empty(rows + 1, np.int64 if size >= _WIDE_FROM else np.int32)
        job = job._replace(
            sizes=starts.data.ptr,
            output=output.data.ptr,
            new_offsets=new_offsets.data.ptr,
            new_offset_bytes=new_offsets.itemsize,
        )
        _launch(self._write, tiles, job)
        return output, new_offsets


def _launch(function: Any, blocks: int, job: _Job) -> None:
    function((blocks,), (THREADS,), (np.array(job, np.int64).view(_BY_VALUE),))


def _byte_tables(table: CharacterTable) -> tuple[Bytes, Bytes]:
    """The table's ASCII part as the kernels keep it in shared memory. Each output is one byte, padded or not."""
    entries = table.entries[:128]
    lengths, outputs = np.zeros(256, np.uint8), np.full(256, ord(" "), np.uint8)
    lengths[:128] = entries & LENGTH
    outputs[:128] = table.pool[(entries >> POOL_SHIFT) + lengths[:128] // 2]
    lengths[table.trie[0] != 0] |= 0x80
    return lengths, outputs
