"""FuzzyDuplicates against exact Jaccard similarity on real pages with planted edits, and on labelled clusters."""

import json
import random
import re
import subprocess
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa

from benchmarks import harness
from benchmarks.dedup import datatrove

_WORD = re.compile(r"[\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]|[^\W_\u0e00-\u109f\u1780-\u17ff\u3040-\u9fff]+")
_EDIT_RATES = (0.001, 0.003, 0.006, 0.01, 0.02, 0.04, 0.08, 0.15)


def survivors(texts: Sequence[str], settings: str = "{}") -> list[int]:
    """For each text, the position of the one that `curate run` kept in its place."""
    with harness.scratch() as folder:
        write_numbered(folder / "in", texts)
        (folder / "recipe.yaml").write_text(f"steps: [FuzzyDuplicates: {settings}]")
        command = harness.curate_run(folder / "recipe.yaml")(folder / "in", folder / "out")
        subprocess.run(command, check=True, capture_output=True)
        ledger = pd.read_parquet(folder / "out/ledger")
    return ledger.duplicate_of.fillna(ledger.id).astype(int).tolist()


def datatrove_clusters(texts: Sequence[str], peers: Path) -> list[Hashable]:
    with harness.scratch() as folder:
        write_numbered(folder / "in", texts)
        subprocess.run(datatrove("clusters", peers)(folder / "in", folder / "out"), check=True, capture_output=True)
        files = [*folder.glob("out/kept/*"), *folder.glob("out/removed/*")]
        records = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
    found = {int(record["id"]): record["metadata"]["minhash_cluster_id"] for record in records}
    return [found[row] if found[row] >= 0 else ("alone", row) for row in range(len(texts))]


def write_numbered(folder: Path, texts: Sequence[str]) -> None:
    folder.mkdir()
    lines = (json.dumps({"id": str(number), "text": text}) + "\n" for number, text in enumerate(texts))
    (folder / "corpus.jsonl").write_text("".join(lines))


def edited(text: str, chance: random.Random) -> str:
    """With words replaced, dropped or added."""
    rate, words = chance.choice(_EDIT_RATES), []
    for word in text.split(" "):
        novel = f"edit{chance.randrange(10**6)}"
        words += chance.choice([[], [novel], [word, novel]]) if chance.random() < rate else [word]
    return " ".join(words)


def shingles(text: str) -> set[int]:
    words = _WORD.findall(text.lower())
    return set(map(hash, zip(*(words[start:] for start in range(5)), strict=False))) or {hash(text)}


def jaccard(left: set[int], right: set[int]) -> float:
    shared = len(left & right)
    return shared / (len(left) + len(right) - shared)


def close_pairs(sets: Sequence[set[int]]) -> list[tuple[int, int]]:
    """Every pair at 0.9 or more. Two such sets share a member among the smallest tenth of each."""
    holders, pairs = defaultdict(list), []
    for row, members in enumerate(sets):
        smallest = sorted(members)[: len(members) // 10 + 1]
        others = {other for member in smallest for other in holders[member]}
        pairs += [(other, row) for other in others if jaccard(sets[other], members) >= 0.9]
        for member in smallest:
            holders[member].append(row)
    return pairs


def planted_edits(pages: list[str]) -> None:
    chance = random.Random(0)
    texts = pages + [edited(page, chance) for page in pages]
    sets, kept_for = list(map(shingles, texts)), survivors(texts)
    pairs = close_pairs(sets)
    found = sum(kept_for[first] != first or kept_for[second] != second for first, second in pairs)
    joined = sum(kept_for[first] == kept_for[second] for first, second in pairs)
    similarities = [jaccard(sets[row], sets[kept]) for row, kept in enumerate(kept_for) if kept != row]
    rows = [
        ["Documents", len(texts)],
        ["Pairs at 0.9 or more", len(pairs)],
        ["... of which at most one is kept", f"{found / len(pairs):.2%}"],
        ["... that have the same survivor", f"{joined / len(pairs):.2%}"],
        ["Removed", len(similarities)],
        ["... under 0.5 with their survivor", sum(similarity < 0.5 for similarity in similarities)],
        ["Lowest similarity to a survivor", min(similarities)],
    ]
    harness.print_table(["Planted edits", ""], rows)


def labelled(path: Path, peers: Path | None) -> None:
    with pa.input_stream(str(path)) as stream:
        records = [json.loads(line) for line in stream.read().splitlines()]
    texts, truth = [record["text"] for record in records], [record["cluster"] for record in records]
    clusterings: dict[str, Sequence[Hashable]] = {
        "FuzzyDuplicates": survivors(texts),
        "... with ngram 2, threshold 0.5": survivors(texts, "{ngram: 2, threshold: 0.5}"),
    }
    if peers:
        clusterings["datatrove"] = datatrove_clusters(texts, peers)

    def pairs(*labels: Sequence[Hashable]) -> int:
        return sum(count * (count - 1) // 2 for count in Counter(zip(*labels, strict=True)).values())

    rows = [[name, pairs(c, truth) / pairs(c), pairs(c, truth) / pairs(truth)] for name, c in clusterings.items()]
    harness.print_table([f"{len(texts):,} labelled records", "Precision of pairs", "Recall of pairs"], rows)


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--labelled", type=Path, help="JSON Lines with a text and a cluster")
    options = parser.parse_args()
    planted_edits(harness.Corpus.load(options.corpus).texts())
    if options.labelled:
        labelled(options.labelled, options.peers)


if __name__ == "__main__":
    main()
