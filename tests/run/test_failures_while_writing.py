"""Batches are written inside the last module's task, and a pack may hold several loads."""

import itertools

import pytest

from curator_core import Modify
from curator_core.dedup import ExactDuplicates
from curator_core.run.commit import ShardOutput
from tests.support import write_jsonl


def shout(text):
    if text == "c3":
        raise ValueError("refused")
    return text.upper()


@pytest.mark.parametrize("before", [[], [ExactDuplicates()]])
def test_failed_write_and_failed_step_lose_and_double_nothing(run, tmp_path, monkeypatch, before):
    calls, write = itertools.count(), ShardOutput.write

    def flaky_write(output, batch):
        write(output, batch)
        if next(calls) == 4:
            raise OSError("the disk hiccuped")

    monkeypatch.setattr(ShardOutput, "write", flaky_write)
    monkeypatch.setattr("curator_core.io.lines.MAX_BATCH_RECORDS", 2)
    monkeypatch.setattr("curator_core.run.work._LOAD_RECORDS", 7)
    texts = {name: [f"{name}{n}" for n in range(5)] for name in "abcd"}
    for name in texts:
        write_jsonl(tmp_path / f"in/{name}.jsonl", texts[name])
    output = run([*before, Modify(shout)], tmp_path / "in")
    assert next(calls) > 9
    assert output.texts == [text.upper() for name in "abd" for text in texts[name]]
    assert len(output.ledger) == 15
    assert ["refused" in cause for cause in output.causes] == [True]
