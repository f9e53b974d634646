"""Launching the character normalizer's CUDA kernels on text that is on the device."""

from importlib.resources import files
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from curator_core.kernels.character_table import MAX_GROWTH, CharacterTable
from curator_core.kernels.normalize_codes import BITS, PAGE, codes

THREADS = 256
TILE = 16 * THREADS
KERNELS = ("locate_tiles", "count_tiles", "write_tiles")
OPTIONS = ("--std=c++17",)
# cuDF gives a column 64-bit offsets from this size on.
_WIDE_FROM = 2**31 - 1


def cuda_source(has_tokens: bool) -> str:
    constants = {"THREADS": THREADS, "MAX_GROWTH": MAX_GROWTH, "PAGE": PAGE, **BITS, "HAS_TOKENS": int(has_tokens)}
    definitions = "".join(f"#define {name} {value}\n" for name, value in constants.items())
    return definitions + "#line 1\n" + files(__package__).joinpath("normalize.cu").read_text()


class _Job(NamedTuple):
    """The kernels' one parameter, `Job` in normalize.cu. Arrays are given by their addresses."""

    byte_codes: int
    pages: int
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


# CuPy passes an array of one element by value. It asks for the array's interface, which is slow to describe fields.
_BY_VALUE = np.dtype((np.void, 8 * len(_Job._fields)))


class GpuKernel:
    """The compiled kernels and their tables, on the device that is current when this is made."""

    def __init__(self, cupy: ModuleType, table: CharacterTable) -> None:
        self.cupy = cupy
        self.device_id: int = cupy.cuda.get_device_id()
        module = cupy.RawModule(code=cuda_source(table.longest_token > 0), options=OPTIONS)
        self._locate, self._count, self._write = map(module.get_function, KERNELS)
        ascii, pages, pool = codes(table.do_lower)
        byte_codes = np.where(table.trie[0], ascii | BITS["STARTS_TOKEN"], ascii)
        tables = byte_codes, pages, pool, table.trie, table.token_at, table.tokens
        self._tables = [cupy.asarray(array) for array in tables]
        job = _Job(*[array.data.ptr for array in self._tables], longest_token=table.longest_token)  # type: ignore[misc]
        self._job = job._replace(pages=job.pages + pages.nbytes)
        # Other streams will read the tables.
        cupy.cuda.get_current_stream().synchronize()

    def normalize(self, text: Any, offsets: Any, bounds: tuple[int, int] | None = None) -> tuple[Any, Any]:
        """The normalized bytes and offsets of the rows `text[offsets[i]:offsets[i + 1]]`, on the current stream.

        Offsets have 32 or 64 bits. Their first and last, as `bounds`, save two waits for the device.
        """
        cupy, rows = self.cupy, len(offsets) - 1
        # Not one strided `get`: that launches a kernel, and drops a stream that was made current with `use`.
        begin, end = bounds or (int(offsets[0]), int(offsets[rows]))
        origin = begin - (text.data.ptr + begin) % 16
        # A row that starts at the very end also needs a tile.
        tiles = (end - origin) // TILE + 1
        # One allocation, because under cuDF's default allocator each is a call of cudaMalloc.
        scratch = cupy.empty(3 * (tiles + 1), np.int64)
        sizes = scratch[: tiles + 1]
        job = self._job._replace(
            text=text.data.ptr,
            begin=begin,
            end=end,
            origin=origin,
            offsets=offsets.data.ptr,
            offset_bytes=offsets.itemsize,
            rows=rows,
            tiles=tiles,
            first_rows=sizes.data.ptr + sizes.nbytes,
            carries=sizes.data.ptr + 2 * sizes.nbytes,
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
