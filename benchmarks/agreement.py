"""How often each heuristic filter agrees with NeMo Curator or datatrove, on every document of a corpus."""

import hashlib
import json
import subprocess
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.harness import Corpus, argument_parser, peer_python, print_table, scratch
from curator_core import filters
from curator_core.data.batch import Batch
from curator_core.data.records import FrameRecords
from curator_core.data.texts import Texts
from curator_core.recipe.loading import load_recipe

Steps = list[tuple[str, dict[str, Any]]]
_NOT_IN_ENGLISH: Steps = [
    ("PornographicUrlsFilter", {}),
    ("SubstringFilter", {"substring": "the end", "position": "any"}),
    ("AlphaFilter", {}),
    ("NumberOfLinesOfCodeFilter", {}),
    ("XMLHeaderFilter", {}),
]


def filters_of(recipe: str) -> Steps:
    """The names and settings of a shipped recipe's filters, as the peers take them."""
    modules = [step.module for step in load_recipe(recipe).steps if isinstance(step.module, filters.DocumentFilter)]
    return [
        (m.name, {k: v for k, v in m.settings().items() if k not in ("text_field", "score_field")}) for m in modules
    ]


def peer_verdicts(peers: Path, peer: str, steps: Steps, corpus: Corpus, cache: Path) -> list[Any]:
    """A list of verdicts for each document. The peer is asked only about those that the cache lacks."""
    recipe = json.dumps(steps)
    saved = cache / f"{peer}-{hashlib.sha256(b''.join([recipe.encode(), *corpus.lines])).hexdigest()[:16]}.jsonl"
    cache.mkdir(parents=True, exist_ok=True)
    saved.touch()
    if remaining := corpus.lines[saved.read_bytes().count(b"\n") :]:
        with scratch() as folder:
            (folder / "steps.json").write_text(recipe)
            (folder / "in.jsonl").write_bytes(b"".join(remaining))
            script = Path(__file__).parent / f"peers/{peer}_verdicts.py"
            command = [peer_python(peers, peer), script, folder / "steps.json", folder / "in.jsonl", saved]
            subprocess.run(command, check=True)
    return [json.loads(line) for line in saved.read_bytes().splitlines()]


def our_verdicts(steps: Steps, texts: list[str]) -> list[tuple[str, str | None]]:
    """For each document, the rule that removes it or "", and the kept text if it changed."""
    batch = Batch(FrameRecords(pd.DataFrame({"text": texts})))
    for name, settings in steps:
        getattr(filters, name)(**settings).process(batch)
    verdicts: list[tuple[str, str | None]] = [("", None)] * len(texts)
    for rejection in batch.trail.rejections:
        for row in rejection.rows:
            verdicts[row] = rejection.rule or "rejected", None
    for row, text in zip(batch.rows, batch.texts().to_list(), strict=True):
        verdicts[row] = "", None if text == texts[row] else text
    return verdicts


def share(agrees: Any) -> str:
    misses = len(agrees) - int(np.sum(agrees))
    return f"{np.mean(agrees):.2%} ({misses:,} differ)" if misses else "100%"


def has_tie(text: str, n: int) -> bool:
    """Whether several n-grams are the commonest. NeMo then takes one by hash order, which differs between runs."""
    words = text.split()
    top = Counter(zip(*(words[start:] for start in range(n)), strict=False)).most_common(2)
    return len(top) == 2 and top[0][1] == top[1][1]


def nemo_rows(steps: Steps, texts: list[str], verdicts: list[Any]) -> Iterator[list[Any]]:
    column = Texts.of(texts)
    for index, (name, settings) in enumerate(steps):
        step = getattr(filters, name)(**settings)
        rows = [row for row, verdict in enumerate(verdicts) if verdict[index] is not None]
        scores, keeps = (np.array([verdicts[row][index][part] for row in rows]) for part in (0, 1))
        ours = step.measure(column)[rows]
        label = f"{name}, n={settings['n']}" if "n" in settings else name
        yield [label, int((~keeps).sum()), share(step.keep_document(ours) == keeps), share(ours == scores)]
        if name == "RepeatingTopNGramsFilter":
            clear = np.array([not has_tie(texts[row], settings["n"]) for row in rows])
            same_fate, same_score = (step.keep_document(ours) == keeps)[clear], (ours == scores)[clear]
            label = f"    the {clear.sum():,} documents without a tie"
            yield [label, int((~keeps[clear]).sum()), share(same_fate), share(same_score)]
    chain = steps[: -len(_NOT_IN_ENGLISH)]
    keeps = np.array([all(one and one[1] for one in verdict[: len(chain)]) for verdict in verdicts])
    ours = np.array([not rule for rule, _ in our_verdicts(chain, texts)])
    yield ["The recipe english", int((~keeps).sum()), share(ours == keeps), ""]


def datatrove_rows(steps: Steps, chain: Steps, texts: list[str], verdicts: list[Any]) -> Iterator[list[Any]]:
    labels = [name + ("" if (name, settings) in chain else ", defaults") for name, settings in steps]
    for index, (label, some) in enumerate([*zip(labels, [[step] for step in steps], strict=True), ("fineweb", chain)]):
        ours = our_verdicts(some, texts)
        pairs = [(our, their[index]) for our, their in zip(ours, verdicts, strict=True) if their[index] is not None]
        same_fate = [bool(our[0]) == bool(their[0]) and our[1] == their[1] for our, their in pairs]
        same_rule = [our[0] == their[0] for our, their in pairs]
        yield [label, sum(bool(their[0]) for _, their in pairs), share(same_fate), share(same_rule)]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--cache", type=Path, help="a folder that keeps the peers' verdicts, which take minutes")
    arguments = parser.parse_args()
    if not arguments.peers:
        parser.error("there is nothing to compare with unless --peers is given")
    corpus = Corpus.load(arguments.corpus)
    texts = corpus.texts()
    print(f"{len(texts):,} documents, {corpus.megabytes:.1f} MB of text")
    with scratch() as folder:
        cache = arguments.cache or folder
        steps = filters_of("english") + _NOT_IN_ENGLISH
        verdicts = peer_verdicts(arguments.peers, "nemo", steps, corpus, cache)
        print_table(["Filter", "NeMo removes", "Same fate", "Same score"], list(nemo_rows(steps, texts, verdicts)))
        chain = filters_of("fineweb")
        steps = [*chain, ("C4QualityFilter", {})]
        verdicts = peer_verdicts(arguments.peers, "datatrove", steps, corpus, cache)
        rows = list(datatrove_rows(steps, chain, texts, verdicts))
        print_table(["Filter", "datatrove removes", "Same fate and text", "Same rule"], rows)


if __name__ == "__main__":
    main()
