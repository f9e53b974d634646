"""Timing that is the same for every benchmark: CPU seconds of a whole process tree, as the median of several runs."""

import argparse
import ctypes
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa
from rich import box
from rich.console import Console
from rich.table import Table

CURATE = Path(sys.executable).with_name("curate")
_PR_SET_CHILD_SUBREAPER = 36
Command = Sequence[str | Path]


def argument_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("corpus", type=Path, help="a folder of JSON Lines files with a text field")
    parser.add_argument("--peers", type=Path, help="a folder with the virtual environments nemo/ and datatrove/")
    parser.add_argument("--repeats", type=int, default=3)
    return parser


def peer_python(peers: Path, name: str) -> Path:
    return peers.absolute() / name / "bin/python"


@dataclass
class Corpus:
    """Lines of JSON, with the size of each one's text."""

    lines: list[bytes]
    sizes: list[int]

    @classmethod
    def load(cls, folder: Path) -> "Corpus":
        lines = []
        for path in sorted(folder.glob("*.json*")):
            with pa.input_stream(str(path)) as stream:
                lines += [line + b"\n" for line in stream.read().split(b"\n") if line]
        return cls(lines, [len(json.loads(line)["text"].encode()) for line in lines])

    @property
    def megabytes(self) -> float:
        return sum(self.sizes) / 1e6

    def texts(self) -> list[str]:
        return [json.loads(line)["text"] for line in self.lines]

    def sample(self, megabytes: float) -> "Corpus":
        """Documents from all over the corpus, for a peer that is too slow for the whole."""
        step = max(1, round(self.megabytes / megabytes))
        return Corpus(self.lines[::step], self.sizes[::step])

    def five_documents(self) -> "Corpus":
        return Corpus(self.lines[:5], self.sizes[:5])

    def write(self, path: Path, copies: int = 1) -> float:
        """Write the corpus, compressed if the name says so, and return the megabytes of text."""
        path.parent.mkdir(parents=True, exist_ok=True)
        content = b"".join(self.lines)
        if path.suffix in (".gz", ".zst"):
            content = pa.compress(content, "gzip" if path.suffix == ".gz" else "zstd", asbytes=True)
        with path.open("wb") as file:
            for _ in range(copies):
                file.write(content)
            # Or the system would write it out during the first run.
            os.fsync(file.fileno())
        return self.megabytes * copies


@dataclass
class Cost:
    cpu_seconds: float
    wall_seconds: float
    peak_megabytes: float
    """Of the largest single process."""


def measure(command: Command, env: dict[str, str] | None = None) -> Cost:
    """Run a command and count all its descendants, also those that outlive it. Linux only."""
    # A process of its own adopts the orphans, so that it can wait for every child that it has.
    report = subprocess.run(
        [sys.executable, "-m", "benchmarks.harness", *map(str, command)],
        env={**os.environ, "DO_NOT_TRACK": "1", **(env or {})},
        cwd=Path(__file__).parent.parent,
        capture_output=True,
        text=True,
    )
    if report.returncode:
        raise RuntimeError(f"{command} failed:\n{report.stderr[-4000:]}")
    return Cost(*json.loads(report.stdout))


@contextmanager
def scratch() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="curator-benchmark-") as folder:
        yield Path(folder)


def median_cost(command: Callable[[Path], Command], repeats: int, env: dict[str, str] | None = None) -> Cost:
    """`command` gets an output folder that does not exist yet."""
    costs = []
    with scratch() as folder:
        for _ in range(repeats):
            costs.append(measure(command(folder / "out"), env))
            shutil.rmtree(folder / "out", ignore_errors=True)
    return Cost(*(statistics.median(getattr(cost, name) for cost in costs) for name in Cost.__annotations__))


@dataclass
class JobSpeed:
    megabytes: float
    whole: Cost
    start_up: Cost

    @property
    def speed(self) -> float:
        """MB of text per CPU-second, start-up aside."""
        return self.megabytes / (self.whole.cpu_seconds - self.start_up.cpu_seconds)


def job_speed(
    command: Callable[[Path, Path], Command], corpus: Corpus, repeats: int, copies: int = 1, suffix: str = "jsonl"
) -> JobSpeed:
    """Time `command(input folder, output folder)` on the corpus, and on five documents for its start-up."""
    with scratch() as folder:
        corpus.five_documents().write(folder / f"five/corpus.{suffix}")
        megabytes = corpus.write(folder / f"whole/corpus.{suffix}", copies)
        start_up = median_cost(lambda out: command(folder / "five", out), repeats)
        return JobSpeed(megabytes, median_cost(lambda out: command(folder / "whole", out), repeats), start_up)


def curate_run(recipe: str | Path, *options: str) -> Callable[[Path, Path], Command]:
    return lambda inputs, output: [CURATE, "run", recipe, inputs, "-o", output, *options]


def cpu_seconds(function: Callable[[], Any], repeats: int) -> float:
    """The median time of a call in this process."""
    seconds = []
    for _ in range(repeats):
        started = time.process_time()
        function()
        seconds.append(time.process_time() - started)
    return statistics.median(seconds)


def print_table(headers: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
    table = Table(*headers, box=box.MARKDOWN)
    for row in rows:
        table.add_row(*(_spell(value) for value in row))
    Console(width=200, markup=False).print(table)


def _spell(value: Any) -> str:
    return str(value) if not isinstance(value, float) else f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _run_and_count(command: list[str]) -> int:
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    started = time.perf_counter()
    child = subprocess.Popen(command, stdout=sys.stderr)
    usages, wall, status = [], 0.0, 1
    with suppress(ChildProcessError):
        while True:
            pid, code, usage = os.wait4(-1, 0)
            usages.append(usage)
            if pid == child.pid:
                wall, status = time.perf_counter() - started, os.waitstatus_to_exitcode(code)
    cpu = sum(usage.ru_utime + usage.ru_stime for usage in usages)
    print(json.dumps([cpu, wall, max(usage.ru_maxrss for usage in usages) * 1024 / 1e6]))
    return status


if __name__ == "__main__":
    sys.exit(_run_and_count(sys.argv[1:]))
