"""Deduplication: speed beside datatrove and rensa, and how time and memory grow with the corpus."""

import random
import string
import subprocess
from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks import harness
from benchmarks.harness import Command, Corpus
from curator_core.data.texts import Texts
from curator_core.dedup import FuzzyDuplicates
from curator_core.kernels.spans import gather

PEERS = Path(__file__).parent / "peers"
STEPS = {"exact": "ExactDuplicates", "fuzzy": "FuzzyDuplicates", "lines": "RepeatedLineRemover"}
_FUZZY_PEER_MEGABYTES = 3
_BATCH_DOCUMENTS, _FILE_DOCUMENTS, _WORDS = 1000, 100_000, 20


def curate(kind: str, folder: Path, *options: str) -> Callable[[Path, Path], Command]:
    (folder / f"{kind}.yaml").write_text(f"steps: [{STEPS[kind]}]")
    return harness.curate_run(folder / f"{kind}.yaml", *options)


def datatrove(kind: str, peers: Path) -> Callable[[Path, Path], Command]:
    return lambda *folders: [harness.peer_python(peers, "datatrove"), PEERS / "datatrove_dedup.py", kind, *folders]


def resized(corpus: Corpus, megabytes: float) -> Corpus:
    """Each repetition has its letters swapped in another way, so that it is not a copy of the others."""
    if megabytes < corpus.megabytes:
        return corpus.sample(megabytes)
    records, lines, copies = list(map(msgspec.json.decode, corpus.lines)), [], round(megabytes / corpus.megabytes)
    letters = string.ascii_lowercase
    for copy in range(copies):
        swapped = "".join(random.Random(copy).sample(letters, len(letters)))
        table = bytes.maketrans(string.ascii_letters.encode(), (swapped + swapped.upper()).encode())
        for record in records:
            text = record["text"].encode().translate(table).decode()
            lines.append(msgspec.json.encode(record | {"text": text}) + b"\n")
    return Corpus(lines, corpus.sizes * copies)


def signatures(corpus: Corpus, peers: Path | None, repeats: int) -> None:
    texts, step = corpus.texts(), FuzzyDuplicates()
    batches = [Texts.of(texts[start : start + _BATCH_DOCUMENTS]) for start in range(0, len(texts), _BATCH_DOCUMENTS)]
    step.signatures(Texts.of(["Loads the kernels."]))
    ours = corpus.megabytes / harness.cpu_seconds(lambda: list(map(step.signatures, batches)), repeats)
    row: list[object] = ["Signatures", ours]
    if peers:
        with harness.scratch() as folder:
            corpus.write(folder / "corpus.jsonl")
            script = [PEERS / "rensa_signatures.py", folder / "corpus.jsonl", str(repeats)]
            theirs = corpus.megabytes / float(
                subprocess.check_output([harness.peer_python(peers, "datatrove"), *script])
            )
        row += [theirs, ours / theirs]
    harness.print_table(["", "MB per CPU-second", "rensa", "Ratio"], [row])


def whole_job(kind: str, corpus: Corpus, megabytes: float, workers: int, peers: Path | None, repeats: int) -> None:
    with harness.scratch() as folder:
        ours = harness.job_speed(curate(kind, folder, "--workers", str(workers)), resized(corpus, megabytes), repeats)
    row: list[object] = [STEPS[kind], ours.megabytes, ours.start_up.cpu_seconds, ours.speed]
    if peers and kind != "lines":
        share = resized(corpus, _FUZZY_PEER_MEGABYTES if kind == "fuzzy" else megabytes)
        theirs = harness.job_speed(datatrove(kind, peers), share, repeats)
        row += [theirs.megabytes, theirs.speed, ours.speed / theirs.speed]
    harness.print_table(["Step", "MB", "Start-up", "MB per CPU-second", "datatrove's MB", "Its speed", "Ratio"], [row])


def write_short_documents(folder: Path, vocabulary: pa.Array, numbers: range, size: int = _FILE_DOCUMENTS) -> None:
    """Random words. A fifth of each file comes from a pool that all files share, half of it with one word changed."""
    folder.mkdir(exist_ok=True)
    pool = np.random.default_rng(0).integers(len(vocabulary), size=(_FILE_DOCUMENTS, _WORDS))
    for number in numbers:
        chance = np.random.default_rng([1, number])
        words = chance.integers(len(vocabulary), size=(size, _WORDS))
        words[: size // 5] = pool[chance.integers(len(pool), size=size // 5)]
        words[: size // 10, -1] = chance.integers(len(vocabulary), size=size // 10)
        lists = pa.ListArray.from_arrays(np.arange(size + 1, dtype=np.int32) * _WORDS, vocabulary.take(words.ravel()))
        ids = pa.array(np.arange(size)).cast(pa.string())
        lines = pc.binary_join_element_wise(
            f'{{"id":"{number}-', ids, '","text":"', pc.binary_join(lists, " "), '"}', ""
        )
        (folder / f"{number:04d}.jsonl").write_bytes(gather(*Texts.of(lines).arrays, ord("\n"))[0].data)


def scale(kind: str, corpus: Corpus) -> None:
    vocabulary = pa.array(sorted({word for text in corpus.texts()[::10] for word in text.split() if word.isalpha()}))
    with harness.scratch() as folder:
        command, costs = curate(kind, folder), {}
        write_short_documents(folder / "five", vocabulary, range(1), 5)
        start_up = harness.measure(command(folder / "five", folder / "five-out"))
        for label, numbers, output in [
            ("1 million", range(10), "small"),
            ("10 million", range(10, 100), "large"),
            ("1% added", range(100, 101), "large"),
        ]:
            write_short_documents(folder / "in", vocabulary, numbers)
            costs[label] = harness.measure(command(folder / "in", folder / output))
        stored = sum(path.stat().st_size for path in (folder / "large/.curator/corpus").rglob("*") if path.is_file())
    rows = [
        [label, cost.wall_seconds, cost.cpu_seconds, cost.cpu_seconds - start_up.cpu_seconds, cost.peak_megabytes]
        for label, cost in {"5 documents": start_up, **costs}.items()
    ]
    harness.print_table([STEPS[kind], "Wall seconds", "CPU seconds", "Less start-up", "Largest process, MB"], rows)
    print(f"Stored for good: {stored / (101 * _FILE_DOCUMENTS):.0f} bytes a document")


def main() -> None:
    parts = ["signatures", *STEPS, "scale-exact", "scale-fuzzy"]
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=parts)
    parser.add_argument("--megabytes", type=float, default=1200, help="the size of our whole jobs")
    parser.add_argument("--workers", type=int, default=1, help="for our whole jobs; datatrove has one")
    options = parser.parse_args()
    corpus = Corpus.load(options.corpus)
    for part in options.only:
        if part == "signatures":
            signatures(corpus, options.peers, options.repeats)
        elif part in STEPS:
            whole_job(part, corpus, options.megabytes, options.workers, options.peers, options.repeats)
        else:
            scale(part.removeprefix("scale-"), corpus)


if __name__ == "__main__":
    main()
