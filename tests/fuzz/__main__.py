"""Fuzzes one target, with bounds checks on: `python -m tests.fuzz TARGET [SECONDS]`.

If atheris is installed, coverage guides the parsers' input, and a failing one is saved in the current folder.
"""

import faulthandler
import os
import random
import sys
import tempfile
import time
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path

# Kernels compiled with bounds checks must not land in the usual cache.
os.environ["NUMBA_BOUNDSCHECK"] = "1"
os.environ.setdefault("NUMBA_CACHE_DIR", str(Path(sys.prefix) / "numba-bounds"))

atheris = __import__("atheris") if find_spec("atheris") else None
# Numba can't compile instrumented code, so the kernels stay as they are.
_KERNELS = [f"curator_core.kernels.{path.stem}" for path in Path(__file__).parents[2].glob("curator_core/kernels/*.py")]
with atheris.instrument_imports(["curator_core"], _KERNELS) if atheris else nullcontext():
    from curator_core.io import delimited, documents, jsonl, parquet, warc  # noqa: F401
    from tests.fuzz.files import PARSERS
    from tests.fuzz.targets import TARGETS


def guided(name, seconds, folder):
    check, samples = PARSERS[name]
    (folder / "corpus").mkdir()
    for number, sample in enumerate(samples(folder)):
        (folder / "corpus" / str(number)).write_bytes(sample)
        check(sample, folder)  # Compiling takes none of the time.
    atheris.Setup([name, str(folder / "corpus"), f"-max_total_time={seconds}"], lambda data: check(data, folder))
    atheris.Fuzz()


def unguided(name, seconds, folder):
    faulthandler.enable()
    first = seed = random.randrange(1 << 32)
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        print(f"seed {seed}", end="\r", flush=True)
        TARGETS[name](random.Random(seed), folder)
        seed += 1
    print(f"{name} passed {seed - first} rounds.")


if len(sys.argv) < 2 or sys.argv[1] not in TARGETS:
    sys.exit(f"{__doc__}\nThe targets are: {', '.join(TARGETS)}.")
with tempfile.TemporaryDirectory() as scratch:
    fuzz = guided if atheris and sys.argv[1] in PARSERS else unguided
    fuzz(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 60, Path(scratch))
