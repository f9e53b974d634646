"""Count the work of the normalizer's sm_90 machine code on samples of a corpus, and check its output. Needs no GPU.

It needs the packages nvidia-cuda-nvrtc and nvidia-cuda-nvdisasm.
"""

import argparse
import random
import re
import subprocess
from collections import Counter
from importlib.metadata import files
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.gpu import SHORT_ROW, mixes, short_rows
from benchmarks.harness import Corpus, print_table, scratch
from benchmarks.normalizer import BERT_TOKENS
from benchmarks.sass import Program
from curator_core import CharacterNormalizer
from curator_core.data.texts import Texts
from curator_core.kernels.character_table import character_table
from curator_core.kernels.normalize_gpu import THREADS, TILE, GpuKernel, cuda_source
from tests.gpu import emulated_cupy
from tests.gpu.nvrtc import compile_for

WARP_BYTES = 32 * TILE // THREADS
COUNTED = ["instructions", "integer", "shared", "shared without conflicts", "cache lines"]


def disassemble(source: str) -> dict[str, Program]:
    [nvdisasm] = [path.locate() for path in files("nvidia-cuda-nvdisasm") or [] if path.name == "nvdisasm"]
    with scratch() as folder:
        (folder / "kernels.cubin").write_bytes(compile_for("sm_90", source)[0])
        listing = subprocess.check_output([nvdisasm, "-c", folder / "kernels.cubin"], text=True)
    _, *parts = re.split(r"^\.text\.(\w+):", listing, flags=re.MULTILINE)
    return {name: Program(text) for name, text in zip(parts[::2], parts[1::2], strict=True)}


def resources(has_tokens: bool) -> list[list[Any]]:
    source, rows = cuda_source(has_tokens), []
    programs = disassemble(source)
    for report in compile_for("sm_90", source)[1].split("entry function '")[:0:-1]:
        name = report.partition("'")[0]
        registers, shared, local = (
            int(found[1]) if (found := re.search(rf"(\d+) {unit}", report)) else 0
            for unit in ("registers", "bytes smem", "bytes stack")
        )
        # A multiprocessor has 64 warps, 16,384 registers in each quarter, and 228 KiB, of which a block keeps one.
        warps = min(64, 4 * (16384 // (-(-registers // 8) * 256)), (228 << 10) // (shared + 1024) * THREADS // 32)
        wide = Counter(one.name for one in programs[name].instructions if "128" in one.options)
        occupancy = f"{warps // (THREADS // 32) * THREADS / 2048:.0%}"
        rows.append([name, has_tokens, registers, shared, local, occupancy, wide["LDG"], wide["STG"]])
    return rows


def count(rows: list[str], tokens: list[str]) -> list[int]:
    """The work of all passes for each warp's share of the input."""
    counts: Counter[str] = Counter()

    class Module(emulated_cupy.RawModule):
        def __init__(self, *, code: str, options: Any) -> None:
            self.programs = disassemble(code)

        def run(self, name: str, blocks: int, parameter: bytes, arrays: list[np.ndarray]) -> None:
            counts.update(self.programs[name].run(blocks, THREADS, parameter, arrays))

    cupy = argparse.Namespace(**{**vars(emulated_cupy), "RawModule": Module})
    kernel, texts = GpuKernel(cupy, character_table(True, [token.encode() for token in tokens])), Texts.of(rows)
    results = kernel.normalize(cupy.asarray(texts.data), cupy.asarray(np.append(texts.starts, texts.ends[-1])))
    expected = CharacterNormalizer(True, tokens, "cpu").normalize_texts(texts)
    if Texts.packed(*(array.get() for array in results)).differs_from(expected).any():
        raise AssertionError("The machine code's output differs from the CPU kernel's.")
    return [round(counts[name] * WARP_BYTES / len(texts.data)) for name in COUNTED]


def sample(texts: list[str], tiles: int) -> list[str]:
    """Stretches of up to a tile from all over the text, which together all but fill `tiles` tiles."""
    data, rng = "".join(texts).encode(), random.Random(0)
    starts = [rng.randrange(max(len(data) - TILE, 1)) for _ in range(tiles)]
    return [data[start : start + TILE - 1].decode(errors="ignore") for start in starts]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="a folder of JSON Lines files with a text field")
    parser.add_argument("--tiles", type=int, default=32, help="the size of each sample")
    arguments = parser.parse_args()
    headers = ["Pass", "Tokens", "Registers", "Shared bytes", "Local bytes", "Occupancy", "LDG.128", "STG.128"]
    print_table(headers, resources(False) + resources(True))
    samples = {name: sample(texts, arguments.tiles) for name, texts in mixes(Corpus.load(arguments.corpus).texts())}
    mixed = samples["mixed"]
    samples["ASCII only"] = sample([text.encode("ascii", "ignore").decode() for text in mixed], arguments.tiles)
    rows = [[name, *count(texts, [])] for name, texts in samples.items()]
    rows.append([f"mixed, rows of {SHORT_ROW} characters", *count(short_rows(mixed), [])])
    rows.append(["mixed, with BERT's special tokens", *count(mixed, BERT_TOKENS)])
    ended = [f"{row}[SEP]" for row in short_rows(mixed[: len(mixed) // 4 + 1])]
    rows.append(["the short rows, each ending in a token", *count(ended, BERT_TOKENS)])
    print_table([f"For each {WARP_BYTES} bytes", *COUNTED], rows)


if __name__ == "__main__":
    main()
