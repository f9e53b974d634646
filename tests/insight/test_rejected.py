import json
import sys

import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.io import reading
from tests.support import read_records

RECIPE = "steps: [NormalizeCharacters, WordCountFilter: {min_words: 2}, WordCountFilter: {min_words: 3}]"


def test_rejected_documents_come_out_as_they_went_in(run, command, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "SHARD_BYTES", 300)
    lines = [f'{{"text": "{"Word " * (n % 4)}", "n": {n}.10}}' for n in range(40)]
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_text("\n\n".join([*lines, "broken"]))
    pq.write_table(pa.table({"text": ["a b c", "b"]}), tmp_path / "in/b.parquet")
    output = run(RECIPE, tmp_path / "in")

    everything = command("rejected", output.path)
    assert everything.code == 0
    assert everything.out.splitlines() == [line for n, line in enumerate(lines) if n % 4 < 3] + ['{"text":"b"}']

    file = tmp_path / "second.jsonl.zst"
    assert command("rejected", output.path, "--step", "WordCountFilter_2", "--reasons", "-o", file).code == 0
    assert read_records(file) == [json.loads(line) | {"rejected_by": "WordCountFilter_2"} for line in lines[2::4]]

    (tmp_path / "in/a.jsonl").unlink()
    rest = command("rejected", output.path)
    assert (rest.code, rest.out) == (1, '{"text":"b"}\n')
    assert "a.jsonl is gone" in rest.err and "30 of 31" in rest.err


def test_refusals_and_terminals(run, command, tmp_path, monkeypatch):
    corpus = tmp_path / "in.jsonl"
    corpus.write_text('{"text": "\x9b2J"}\n')
    output = run(RECIPE, corpus)
    for options, cause in [
        (["--step", "WordCount"], "Did you mean 'WordCountFilter'"),
        (["-o", corpus], "exists already"),
        (["-o", output.path / "kept/more.jsonl"], "the run's own files"),
        (["-o", tmp_path / "rejected.csv"], "must end in"),
    ]:
        result = command("rejected", output.path, *options)
        assert result.code == 2 and cause in result.err
    assert command("rejected", output.path).out == corpus.read_text()
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    assert command("rejected", output.path).out == '{"text": "\\x9b2J"}\n'
