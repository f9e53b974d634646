"""Run the tests marked `gpu`, then time the normalizer on the GPU, and print one table.

It needs only CuPy, NumPy, pandas, pyarrow, Numba, pytest and rich. cuDF is timed too where it is installed.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from benchmarks.harness import Corpus, print_table
from benchmarks.normalizer import BERT_TOKENS
from curator_core import BackendError, CharacterNormalizer
from curator_core.data.cudf_bridge import require_gpu, to_device
from curator_core.data.texts import Texts

SHORT_ROW = 80
# Releases of cuDF before 26.10 fail on more.
CUDF_BYTES = 700_000_000
Row = tuple[str, float, str]


def run_tests() -> tuple[int, str]:
    command = [sys.executable, "-m", "pytest", "-q", "-m", "gpu", "tests/gpu"]
    finished = subprocess.run(command, cwd=Path(__file__).parent.parent, stdout=subprocess.PIPE, text=True)
    print(finished.stdout)
    return finished.returncode, finished.stdout.strip().rpartition("\n")[2]


def device_seconds(function: Callable[[], Any], repeats: int) -> float:
    """The median time between two CUDA events, after a call to warm up."""
    cuda, seconds = require_gpu().cuda, []
    for _ in range(repeats + 1):
        start, stop = cuda.Event(), cuda.Event()
        start.record()
        function()
        stop.record()
        stop.synchronize()
        seconds.append(cuda.get_elapsed_time(start, stop) / 1e3)
    return statistics.median(seconds[1:])


def wall_seconds(function: Callable[[], Any], repeats: int) -> float:
    seconds = []
    for _ in range(repeats + 1):
        started = time.perf_counter()
        function()
        seconds.append(time.perf_counter() - started)
    return statistics.median(seconds[1:])


def repeated(texts: list[str], nbytes: int) -> Texts:
    array = pa.array(texts, pa.large_string())
    return Texts.of(pa.concat_arrays([array] * -(-nbytes // int(Texts.of(array).len_bytes.sum()))))


def short_rows(texts: list[str]) -> list[str]:
    return [text[start : start + SHORT_ROW] for text in texts for start in range(0, len(text), SHORT_ROW)]


def mixes(texts: list[str]) -> Iterator[tuple[str, list[str]]]:
    """The corpus, and its documents of each kind of script, which shows in their bytes for each character."""
    yield "mixed", texts
    density = [len(text.encode()) / max(len(text), 1) for text in texts]
    for name, low, high in ("nearly all ASCII", 0, 1.02), ("two-byte scripts", 1.5, 2), ("three-byte scripts", 2.2, 4):
        if picked := [text for text, size in zip(texts, density, strict=True) if low < size < high]:
            yield name, picked


def columns(texts: list[str], nbytes: int) -> Iterator[tuple[str, Texts]]:
    """The corpus in several mixes and row sizes, each repeated to `nbytes`."""
    for name, rows in mixes(texts):
        yield f"{name}, documents", repeated(rows, nbytes)
        yield f"{name}, rows of {SHORT_ROW} characters", repeated(short_rows(rows), nbytes)
    yield "mixed, the corpus as one row", repeated(["".join(texts)], nbytes)


def kernel_call(column: Texts, tokens: list[str] | None = None) -> Callable[[], tuple[Any, Any]]:
    cupy, kernel = require_gpu(), CharacterNormalizer(True, tokens).gpu_kernel()
    text, offsets = cupy.asarray(column.data), cupy.asarray(np.append(column.starts, column.ends[-1]))
    return lambda: kernel.normalize(text, offsets)


def scratch_bytes(call: Callable[[], tuple[Any, Any]]) -> int:
    """What a fresh memory pool takes during a call, less the result."""
    cupy = require_gpu()
    pool = cupy.cuda.MemoryPool()
    with cupy.cuda.using_allocator(pool.malloc):
        return -sum(array.nbytes for array in call()) + pool.total_bytes()


def measurements(texts: list[str], nbytes: int, repeats: int) -> Iterator[Row]:
    cupy, mixed = require_gpu(), repeated(texts, nbytes)
    size, source = len(mixed.data), cupy.asarray(mixed.data)
    copy_speed = size / device_seconds(source.copy, repeats) / 1e9
    yield "Copy on the device", copy_speed, "GB/s of input"

    def speed(name: str, column: Texts, tokens: list[str] | None = None) -> Row:
        rate = len(column.data) / device_seconds(kernel_call(column, tokens), repeats) / 1e9
        return f"On the device: {name}", rate, f"GB/s of input, {rate / copy_speed:.0%} of the copy (target 300)"

    for name, column in columns(texts, nbytes):
        yield speed(name, column)
    yield speed("mixed, with BERT's special tokens", mixed, BERT_TOKENS)
    yield "Scratch memory", scratch_bytes(kernel_call(mixed)) / size, "bytes for each input byte (target under 0.1)"
    short = Texts.of(list(islice(cycle(short_rows(texts)), 1000)))
    yield "1,000 short rows", device_seconds(kernel_call(short), 10 * repeats) * 1e6, "microseconds (target under 200)"

    for name, column in ("documents", mixed), (f"rows of {SHORT_ROW} characters", repeated(short_rows(texts), nbytes)):
        for device, note in ("gpu", " (target 10)"), ("cpu", ", on one core"):
            call = partial(CharacterNormalizer(True, device=device).normalize, column.to_series())
            rate = len(column.data) / wall_seconds(call, repeats) / 1e9
            yield f"Host to host: {name}, device={device}", rate, f"GB/s{note}"

    if find_spec("cudf"):
        yield from cudf_measurements(mixed.take(np.flatnonzero(mixed.ends <= CUDF_BYTES)), short, repeats)


def cudf_measurements(column: Texts, short: Texts, repeats: int) -> Iterator[Row]:
    import rmm
    from cudf.core.character_normalizer import CharacterNormalizer as Theirs

    # As on a GPU worker. Importing cuDF has taken CuPy's pool away, and both would be timed mostly in cudaMalloc.
    rmm.mr.set_current_device_resource(rmm.mr.CudaAsyncMemoryResource())
    normalizers, series = (CharacterNormalizer(True), Theirs(True)), to_device(column.to_series())
    ours, theirs = (device_seconds(partial(one.normalize, series), repeats) for one in normalizers)
    yield "cuDF series: mixed, documents", int(column.len_bytes.sum()) / ours / 1e9, "GB/s of input (target 300)"
    yield "cuDF series: against cuDF's CharacterNormalizer", theirs / ours, "times (target 4)"
    seconds = device_seconds(partial(normalizers[0].normalize, to_device(short.to_series())), 10 * repeats)
    yield "cuDF series: 1,000 short rows", seconds * 1e6, "microseconds (target under 200)"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of JSON Lines files with a text field")
    parser.add_argument("--megabytes", type=float, default=1000, help="the corpus is repeated to this size")
    parser.add_argument("--repeats", type=int, default=9)
    arguments = parser.parse_args()
    try:
        cupy = require_gpu()
    except BackendError as error:
        print(error, file=sys.stderr)
        return 2
    texts = Corpus.load(arguments.corpus).texts()
    if not any(texts):
        parser.error(f"{arguments.corpus} has no JSON Lines files with text.")
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.get_device_id())["name"].decode()
    status, outcome = run_tests()
    rows: list[Any] = [("Tests marked gpu", "failed" if status else "passed", outcome)]
    try:
        rows.extend(measurements(texts, int(arguments.megabytes * 1e6), arguments.repeats))
    finally:
        # A failure costs only the figures that were still to come.
        print_table([name, "Result", ""], rows)
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
