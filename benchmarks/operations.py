"""Wall-clock costs of operating `curate`: start-up, many files, a run with nothing new, a triggered run, scaling."""

import os
import sqlite3
import statistics
import time
from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from msgspec.structs import replace

from benchmarks.harness import Corpus, argument_parser, curate_run, measure, median_cost, print_table, scratch
from curator_core.io.listing import list_inputs
from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder
from tests.flows.processes import Api, serving

Rows = Iterator[list[str | float]]
RUN_MAIN = curate_run("main")


def start_up(corpus: Corpus, folder: Path, repeats: int) -> Rows:
    corpus.five_documents().write(folder / "five/corpus.jsonl")
    measure(RUN_MAIN(folder / "five", folder / "warm-up"))
    yield ["Five documents, no server", median_cost(lambda out: RUN_MAIN(folder / "five", out), repeats).wall_seconds]
    with serving(folder / "home") as api:
        cost = median_cost(lambda out: RUN_MAIN(folder / "five", out), repeats)
        yield ["Five documents, server running", cost.wall_seconds]
        waits = [_trigger(api, folder / "five", folder / f"triggered-{number}") for number in range(repeats)]
        yield ["From pressing Run to the first shard", statistics.median(waits)]


def _trigger(api: Api, inputs: Path, output: Path) -> float:
    pressed = time.time()
    run = api.trigger("curate/main", input=inputs, output=output)
    while not (output / "summary.json").exists() and time.time() < pressed + 60:
        time.sleep(0.1)
    assert api.outcome(run)["type"] == "COMPLETED"
    return min(datetime.fromisoformat(task["start_time"]).timestamp() for task in api.settled_tasks(run, 1)) - pressed


def small_files(corpus: Corpus, folder: Path, repeats: int) -> Rows:
    lines = [line for line in corpus.lines if len(line) < 8_000]
    (folder / "small").mkdir()
    position = 0
    for number in range(5000):
        content = b""
        while len(content) < 18_000:
            content += lines[position % len(lines)]
            position += 1
        (folder / f"small/{number:04d}.jsonl").write_bytes(content)
    size = statistics.mean(path.stat().st_size for path in (folder / "small").iterdir())
    cost = median_cost(lambda out: RUN_MAIN(folder / "small", out), repeats)
    tasks = _count_task_runs(folder / "home/prefect.db")
    yield [f"5,000 files of {size / 1e3:.0f} KB, in {tasks} task runs", cost.wall_seconds]


def _count_task_runs(database: Path) -> int:
    last_run = "SELECT id FROM flow_run ORDER BY created DESC LIMIT 1"
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(f"SELECT count(*) FROM task_run WHERE flow_run_id = ({last_run})").fetchone()[0]


def nothing_new(corpus: Corpus, folder: Path, repeats: int) -> Rows:
    """One shard is curated, and its input, outputs and state are copied to make 100,000."""
    inputs, output = folder / "many", OutputFolder(Location.of(folder / "finished"))
    Corpus(corpus.lines[:1], corpus.sizes[:1]).write(inputs / "000000.jsonl")
    command = curate_run("main", "--set", "WordCountFilter.min_words=1")(inputs, Path(output.root.url))
    measure(command)
    manifest, ((_, marker, _),) = output.require_manifest(), output.markers()
    originals = {name: (output.root / name).read_bytes() for name in marker.files}
    content = (inputs / "000000.jsonl").read_bytes()
    for name in (f"{number:06d}" for number in range(1, 100_000)):
        (inputs / f"{name}.jsonl").write_bytes(content)
        files = {file.replace("000000", name): data for file, data in originals.items()}
        for file, data in files.items():
            Path(output.root.url, file).write_bytes(data)
        copy = replace(marker, files={file: len(data) for file, data in files.items()})
        Path(output.marker_location(f"{name}.00000").url).write_bytes(msgspec.json.encode(copy))
    sources = [
        replace(manifest.sources[0], name=file.name[:6], file=file.name, url=file.location.url, stamp=file.stamp)
        for file in list_inputs(inputs)
    ]
    output.write_manifest(replace(manifest, sources=sources))
    costs = [measure(command) for _ in range(repeats)]
    shards = msgspec.json.decode((output.root / "summary.json").read_bytes())["shards"]
    assert shards == {"done": 0, "reused": 100_000, "failed": 0}, shards
    peak = max(cost.peak_megabytes for cost in costs)
    yield [f"Nothing new in 100,000 shards, {peak:.0f} MB", statistics.median(cost.wall_seconds for cost in costs)]


def scaling(corpus: Corpus, folder: Path, repeats: int) -> Rows:
    megabytes = corpus.write(folder / "large/corpus.jsonl", copies=round(2000 / corpus.megabytes))
    seconds = {}
    with serving(folder / "home"):
        for workers in (1, 2):
            command = partial(curate_run("main", "--workers", str(workers)), folder / "large")
            seconds[workers] = median_cost(command, repeats).wall_seconds
            yield [f"{megabytes:,.0f} MB, --workers {workers}", seconds[workers]]
    yield ["Two workers against one (a ratio)", seconds[1] / seconds[2]]


def main() -> None:
    parts = {part.__name__: part for part in (start_up, small_files, nothing_new, scaling)}
    parser = argument_parser(__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=list(parts))
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.corpus)
    with scratch() as folder:
        os.environ["CURATOR_HOME"] = str(folder / "home")
        for name in arguments.only:
            print_table(["What", "Seconds"], list(parts[name](corpus, folder, arguments.repeats)))


if __name__ == "__main__":
    main()
