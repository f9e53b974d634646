"""From WARC to tokens beside datatrove, the extractors' F1 and speed, and the readers of CSV and of small files."""

import csv
import gzip
import json
import re
import statistics
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import get_args

import pyarrow as pa

from benchmarks.harness import (
    Command,
    Corpus,
    JobSpeed,
    argument_parser,
    cpu_seconds,
    curate_run,
    median_cost,
    peer_python,
    print_table,
    scratch,
)
from curator_core.datasets import DocumentDataset
from curator_core.io import formats
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from curator_core.modifiers.extract_text import Extractor
from curator_core.modifiers.extractor_child import EXTRACTORS
from curator_core.modules.files import File
from tests.io.warcs import request, response

Pages = list[dict[str, str]]
_COPIES = {"resiliparse": 40, "trafilatura": 6}


def shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[start : start + 4]) for start in range(max(len(words) - 3, min(len(words), 1))))


def extractors(pages: Pages, repeats: int) -> None:
    """Precision and recall of 4-word shingles, averaged over pages, as the article extraction benchmark scores."""
    rows = []
    for name in get_args(Extractor):
        extract = EXTRACTORS[name]()
        pairs = [(shingles(extract(page["html"]) or ""), shingles(page["article"])) for page in pages]
        precision = statistics.mean((found & true).total() / found.total() for found, true in pairs if found)
        recall = statistics.mean((found & true).total() / true.total() for found, true in pairs if true)
        seconds = cpu_seconds(lambda extract=extract: [extract(page["html"]) for page in pages], repeats)
        f1 = statistics.harmonic_mean([precision, recall])
        rows.append([name, precision, recall, f1, megabytes(pages) / seconds])
    print_table(["Extractor", "Precision", "Recall", "F1", "MB of HTML per CPU-second"], rows)


def megabytes(pages: Pages) -> float:
    return sum(len(page["html"].encode()) for page in pages) / 1e6


def crawl_speed(command: Callable[[Path, Path], Command], pages: Pages, copies: int, repeats: int) -> JobSpeed:
    # Common Crawl's headers. Without the second, datatrove guesses the type and drops half of the pages.
    headers = ["Content-Type: text/html; charset=utf-8"]
    identified = ["WARC-Identified-Payload-Type: text/html"]
    records = [
        gzip.compress(request(page["url"]))
        + gzip.compress(response(page["html"], page["url"], headers, warc_headers=identified))
        for page in pages
    ]
    with scratch() as folder:
        for name, content in {"five": b"".join(records[:5]), "whole": b"".join(records) * copies}.items():
            (folder / name).mkdir()
            (folder / name / "crawl.warc.gz").write_bytes(content)
        start_up, whole = (
            median_cost(lambda out, name=name: command(folder / name, out), repeats) for name in ("five", "whole")
        )
    return JobSpeed(megabytes(pages) * copies - megabytes(pages[:5]), whole, start_up)


def warc_to_tokens(pages: Pages, peers: Path, repeats: int) -> None:
    lid_model = next((peers.absolute() / "datatrove").rglob("lid.176.ftz"))
    tokenizer = File(("tokenizer.json",)).locate("openai-community/gpt2")
    script = [peer_python(peers, "datatrove"), Path(__file__).parent / "peers/datatrove_fineweb.py"]
    speeds = {"datatrove": crawl_speed(lambda i, o: [*script, i, o, lid_model, tokenizer], pages, 1, repeats)}
    for name, copies in _COPIES.items():
        settings = [f"--set=ExtractText.extractor={name}", f"--set=LanguageFilter.model={lid_model}"]
        speeds[name] = crawl_speed(curate_run("common-crawl", *settings), pages, copies, repeats)
    print_table(
        ["Pipeline", "MB of HTML", "MB per CPU-second", "Start-up, CPU s", "Ratio"],
        [
            [name, job.megabytes, job.speed, job.start_up.cpu_seconds, job.speed / speeds["datatrove"].speed]
            for name, job in speeds.items()
        ],
    )


def csv_reader(corpus: Corpus, repeats: int) -> None:
    with scratch() as folder:
        path = folder / "corpus.csv"
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([("id", "text"), *enumerate(corpus.texts())])
        whole = Request(Location.of(path), path.name, Span(0, path.stat().st_size))
        seconds = cpu_seconds(lambda: sum(map(len, formats.read(whole))), repeats)
    print_table(["CSV, MB of text", "MB per CPU-second"], [[corpus.megabytes, corpus.megabytes / seconds]])


def small_files(corpus: Corpus, count: int) -> None:
    texts = corpus.texts()
    with scratch() as folder:
        for number in range(count):
            path = folder / f"in/{number // 1000:03d}/{number}.txt"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(texts[number % len(texts)][:2000])
        (folder / "copy.yaml").write_text("steps: []")
        run = median_cost(lambda output: curate_run(folder / "copy.yaml")(folder / "in", output), 1)
        packing = cpu_seconds(lambda: DocumentDataset.read_text(folder / "in").to_json(folder / "packed"), 1)
    print_table(
        ["Files", "curate run, CPU s", "Wall s", "read_text and to_json, CPU s"],
        [[count, run.cpu_seconds, run.wall_seconds, packing]],
    )


def main() -> None:
    parser = argument_parser(__doc__)
    parts = ["extractors", "warc", "csv", "files"]
    parser.add_argument("--articles", type=Path, help="JSON Lines with the fields url, html and article")
    parser.add_argument("--files", type=int, default=100_000, help="how many small files to read")
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    for part in arguments.only or parts:
        if part == "csv":
            csv_reader(Corpus.load(arguments.corpus), arguments.repeats)
        elif part == "files":
            small_files(Corpus.load(arguments.corpus), arguments.files)
        elif not arguments.articles or (part == "warc" and not arguments.peers):
            parser.error(f"{part} needs --articles" + " and --peers" * (part == "warc"))
        else:
            with pa.input_stream(str(arguments.articles)) as stream:
                pages = [json.loads(line) for line in stream.read().splitlines()]
            if part == "extractors":
                extractors(pages, arguments.repeats)
            else:
                warc_to_tokens(pages, arguments.peers, arguments.repeats)


if __name__ == "__main__":
    main()
