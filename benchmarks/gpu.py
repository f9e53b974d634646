"""Run the tests marked `gpu`, then time the normalizer on the GPU, and print one table.

It needs only CuPy, NumPy, pandas, pyarrow, Numba, pytest and rich. cuDF is timed too where it is installed.
"""

import argparse
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from importlib.util import find_spec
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


def columns(texts: list[str], nbytes: int) -> Iterator[tuple[str, Texts]]:
    """The corpus in several mixes and row sizes, each repeated to `nbytes`."""
    density = [len(text.encode()) / max(len(text), 1) for text in texts]
    mixes = {
        "mixed": texts,
        "nearly all ASCII": [text for text, size in zip(texts, density, strict=True) if size < 1.02],
        "CJK and other three-byte scripts": [text for text, size in zip(texts, density, strict=True) if size > 2.2],
    }
    for name, rows in mixes.items():
        if rows:
            yield f"{name}, documents", repeated(rows, nbytes)
            pieces = [text[start : start + SHORT_ROW] for text in rows for start in range(0, len(text), SHORT_ROW)]
            yield f"{name}, rows of {SHORT_ROW} characters", repeated(pieces, nbytes)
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
    short = Texts.of([text[:SHORT_ROW] for text in (texts * (1000 // len(texts) + 1))[:1000]])
    yield "1,000 short rows", device_seconds(kernel_call(short), 100) * 1e6, "microseconds (target under 200)"

    series = mixed.to_series()
    for device, note in ("gpu", " (target 10)"), ("cpu", ", on one core"):
        normalize = CharacterNormalizer(True, device=device).normalize
        rate = size / wall_seconds(lambda normalize=normalize: normalize(series), repeats) / 1e9
        yield f"Host to host, device={device}", rate, f"GB/s{note}"

    if find_spec("cudf"):
        from cudf.core.character_normalizer import CharacterNormalizer as Theirs

        on_device = to_device(series[mixed.ends <= CUDF_BYTES])
        ours, theirs = CharacterNormalizer(True), Theirs(True)
        seconds = [device_seconds(lambda one=one: one.normalize(on_device), repeats) for one in (ours, theirs)]
        yield "cuDF series in and out", seconds[1] / seconds[0], "times cuDF's CharacterNormalizer (target 4)"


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
    status, outcome = run_tests()
    rows = list(measurements(Corpus.load(arguments.corpus).texts(), int(arguments.megabytes * 1e6), arguments.repeats))
    name = cupy.cuda.runtime.getDeviceProperties(cupy.cuda.get_device_id())["name"].decode()
    print_table([name, "Result", ""], [("Tests marked gpu", "failed" if status else "passed", outcome), *rows])
    return 1 if status else 0


if __name__ == "__main__":
    sys.exit(main())
