"""`curate report` and `why` on a large ledger, and `curate preview` on a large input.

The ledger is that of a real `fineweb` run on the corpus, repeated under new random ids.
"""

import subprocess
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from msgspec.structs import replace

from benchmarks import harness
from benchmarks.harness import CURATE, Corpus
from curator_core.insight.finished import FinishedRun
from curator_core.io.writers import TableStream

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)


def random_ids(random: np.random.Generator, count: int) -> pa.Array:
    return pa.array(_HEX[random.integers(0, 16, (count, 32), np.uint8)].view("S32").ravel()).cast(pa.string())


def repeat_ledger(output: Path, rows: int) -> None:
    run, random = FinishedRun(output), np.random.default_rng(0)
    (first,) = run.shards
    with first.open_ledger() as file:
        groups = [file.read_row_group(index) for index in range(file.num_row_groups)]
    old_ids = pa.concat_tables(groups)["id"].combine_chunks()
    survivors = [pc.index_in(group["duplicate_of"], old_ids) for group in groups]
    for copy in range(1, -(-rows // len(old_ids))):
        source = replace(first.source, name=f"copy-{copy:05d}", file=f"copy-{copy:05d}.jsonl.zst")
        ids, start, name = random_ids(random, len(old_ids)), 0, f"ledger/{source.name}.00000.parquet"
        with (output / name).open("wb") as stream:
            writer = TableStream(stream)
            for group, survivor in zip(groups, survivors, strict=True):
                fresh = {"file": pa.repeat(source.file, len(group)), "id": ids[start : start + len(group)]}
                columns = dict(zip(group.column_names, group.columns, strict=True))
                writer.write_table(pa.table(columns | fresh | {"duplicate_of": ids.take(survivor)}))
                start += len(group)
            writer.close()
        marker = replace(first.marker, files={name: (output / name).stat().st_size})
        run.folder.write_json(run.folder.marker_location(f"{source.name}.00000"), marker)
        run.manifest.sources.append(source)
    run.folder.write_manifest(run.manifest)


def prepare(corpus: Corpus, folder: Path, rows: int) -> None:
    corpus.write(folder / "corpus.jsonl.zst")
    subprocess.run([CURATE, "run", "fineweb", folder / "corpus.jsonl.zst", "-o", folder / "out"], check=True)
    repeat_ledger(folder / "out", rows)
    corpus.write(folder / "large.jsonl", copies=25)


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--keep", type=Path, help="a folder in which the ledger is made once, and stays")
    options = parser.parse_args()
    with harness.scratch() as scratch:
        folder = (options.keep or scratch).absolute()
        if not (folder / "large.jsonl").exists():
            prepare(Corpus.load(options.corpus), folder, options.rows)
        output, large = folder / "out", folder / "large.jsonl"
        shards = FinishedRun(output).shards
        last_id = pq.read_table(shards[-2].ledger.url)["id"][-1].as_py()
        ledger = f"{sum(shard.marker.counts['read'] for shard in shards):,} rows in {len(shards):,} files"
        results = []
        for size, *arguments in (
            (ledger, "report", output),
            (ledger, "why", output, last_id),
            (f"{large.stat().st_size / 1e6:,.0f} MB", "preview", "fineweb", large),
            (f"{large.stat().st_size / 1e6:,.0f} MB", "preview", "english", large),
        ):
            cost = harness.median_cost(lambda _, arguments=arguments: [CURATE, *arguments], options.repeats)
            name = " ".join(arguments[:2]) if arguments[0] == "preview" else arguments[0]
            results.append((name, size, cost.wall_seconds, cost.cpu_seconds, cost.peak_megabytes))
        harness.print_table(("Command", "Input", "Seconds", "CPU seconds", "Peak MB"), results)
        print(f"report.html has {(output / 'report.html').stat().st_size / 1e6:.2f} MB.")


if __name__ == "__main__":
    main()
