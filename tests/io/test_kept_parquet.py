"""Parquet in kept/ loads as it is in the tools that people train and explore with."""

import json

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest

from curator_core.filters import WordCountFilter
from tests.io.warcs import request, response, write_warc
from tests.support import files_in, write_jsonl

TEXTS = ["one two", "three four five", "six seven"]


def unlike_json(folder):
    write_jsonl(folder / "a.jsonl", [{"id": 1, "text": TEXTS[0], "meta": None}])
    write_jsonl(folder / "b.jsonl", [{"id": "x", "text": TEXTS[1], "meta": {"tags": [1]}}, {"text": "short"}])
    write_jsonl(folder / "c.jsonl", ["short"])
    write_jsonl(folder / "d/e.jsonl", [{"text": TEXTS[2], "meta": 9007199254740993}])


def crawl(folder):
    for number, text in enumerate(TEXTS):
        write_warc(folder / f"{number}.warc.gz", [request(), response(text)])
    write_warc(folder / "3.warc.gz", [request()])


@pytest.mark.parametrize("write_input", [unlike_json, crawl])
def test_kept_loads_with_one_schema(run, tmp_path, monkeypatch, write_input):
    import datasets

    # It would otherwise report each load to the Hub.
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(datasets.config, "HF_UPDATE_DOWNLOAD_COUNTS", False)
    write_input(tmp_path / "in")
    step = WordCountFilter(min_words=2, score_field="words")
    kept = run([step], tmp_path / "in", format="parquet").path / "kept"
    assert len(files_in(kept)) == 3
    assert len({pq.read_schema(path) for path in files_in(kept)}) == 1

    frames = [
        pd.read_parquet(kept),
        duckdb.connect().execute("from read_parquet(?)", [f"{kept}/**/*.parquet"]).df(),
        datasets.load_dataset("parquet", data_dir=kept, split="train", cache_dir=tmp_path / "cache").to_pandas(),
    ]
    for frame in frames:
        assert (frame["text"].tolist(), frame["words"].tolist()) == (TEXTS, [2, 3, 2])
        if write_input is unlike_json:
            metas = [json.loads(rest)["meta"] for rest in frame["other_fields"]]
            assert metas == [None, {"tags": [1]}, 9007199254740993]
