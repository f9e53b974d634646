import random
from collections import Counter

import pandas as pd
import pytest

from curator_core.datasets import DocumentDataset
from curator_core.dedup import RepeatedLineRemover
from tests.dedup.corpora import outcome
from tests.support import write_jsonl


def plainly(texts, max_documents):
    counts = Counter(line for text in texts for line in {line.strip() for line in text.split("\n")} if line)
    shorter = ["\n".join(line for line in text.split("\n") if counts[line.strip()] <= max_documents) for text in texts]
    return [new for new, old in zip(shorter, texts, strict=True) if new.strip() or new == old]


@pytest.mark.parametrize("partitions", [1, 9])
def test_against_a_plain_count(partitions):
    chance = random.Random(0)

    def line():
        return (
            chance.choice(["", " ", "\xa0"])
            + chance.choice(["", f"é{int(chance.paretovariate(0.4))}"])
            + chance.choice(["", "\r"])
        )

    texts = ["\n".join(line() for _ in range(chance.randrange(6))) for _ in range(500)]
    result = RepeatedLineRemover(3)(DocumentDataset.from_pandas(pd.DataFrame({"text": texts}), partitions)).to_pandas()
    assert result.text.tolist() == plainly(texts, 3) != texts[: len(result)]


def test_a_line_counts_once_for_each_document():
    texts = ["la\nla\nla\none", "la\ntwo"]
    assert outcome(RepeatedLineRemover(2), texts)[0] == texts
    assert outcome(RepeatedLineRemover(1), texts)[0] == ["one", "two"]
    assert outcome(RepeatedLineRemover(1, min_chars=3), texts)[0] == texts


def test_later_runs_count_earlier_documents_and_never_rewrite_them(run, tmp_path):
    step = RepeatedLineRemover(2)
    write_jsonl(tmp_path / "in/m.jsonl", ["Menu\none", "Menu\ntwo"])
    write_jsonl(tmp_path / "in/n.jsonl", ["Ad\nthree", "four\nAd", "Ad"])
    output = run(step, tmp_path / "in")
    assert output.texts == ["Menu\none", "Menu\ntwo", "three", "four"]
    assert output.ledger.rule.dropna().tolist() == ["nothing left"]

    write_jsonl(tmp_path / "in/a.jsonl", ["Menu\nfive\nAd"])
    assert run(step, tmp_path / "in", output.path).texts == ["five", "Menu\none", "Menu\ntwo", "three", "four"]
    write_jsonl(tmp_path / "in/n.jsonl", ["Ad\nsix"])
    assert run(step, tmp_path / "in", output.path).texts == ["five", "Menu\none", "Menu\ntwo", "Ad\nsix"]
