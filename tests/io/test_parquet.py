import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Modify, Score, Sequential
from curator_core.datasets import DocumentDataset
from curator_core.filters import WordCountFilter
from curator_core.io import reading
from tests.support import files_in, write_jsonl

TABLE = pa.table(
    {
        "id": pa.array([9007199254740993, None, 3], pa.int64()),
        "text": pa.array(["one two", "short", "three four five"], pa.string()),
        "small": pa.array([1, 2, None], pa.uint8()),
        "ratio": pa.array([0.5, None, 0.25], pa.float32()),
        "when": pa.array([datetime.datetime(2024, 1, 2, 3)] * 3, pa.timestamp("ms", "UTC")),
        "price": pa.array([decimal.Decimal("1.10")] * 3, pa.decimal128(5, 2)),
        "tags": pa.array([["a"], [], None], pa.list_(pa.string())),
        "meta": pa.array([{"title": "t", "n": 1}, None, {"title": "u", "n": None}]),
        "kind": pa.array(["x", "y", "x"]).dictionary_encode(),
        "blob": pa.array([b"\xff", b"", None]),
    }
)


@pytest.mark.parametrize("text_type", [pa.string(), pa.large_string(), pa.string_view()])
def test_columns_keep_their_types(run, tmp_path, text_type):
    pq.write_table(TABLE.set_column(1, "text", TABLE["text"].cast(text_type)), tmp_path / "a.parquet")
    stored = pq.read_table(tmp_path / "a.parquet")
    rows = [{**row, "text": row["text"].upper()} for row in stored.to_pylist()[::2]]
    chain = Sequential([WordCountFilter(min_words=2), Modify(str.upper)])
    written = pq.read_table(run(chain, tmp_path / "a.parquet", format="parquet").path / "kept")
    assert (written.schema, written.to_pylist()) == (stored.schema, rows)

    chain(DocumentDataset.read_parquet(tmp_path / "a.parquet")).to_parquet(tmp_path / "library")
    written = pq.read_table(tmp_path / "library")
    assert (written.drop_columns("text").schema, written.to_pylist()) == (stored.drop_columns("text").schema, rows)


def test_to_json(run, tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    output = run(Score(len, "size"), tmp_path / "a.parquet")
    assert output.kept_bytes["a.00000.jsonl"].split(b"\n")[0] == (
        b'{"id":9007199254740993,"text":"one two","small":1,"ratio":0.5,"when":"2024-01-02T03:00:00Z","price":1.10,'
        b'"tags":["a"],"meta":{"title":"t","n":1},"kind":"x","blob":"/w==","size":7}'
    )
    assert output.ledger.id.tolist() == ["9007199254740993", "a.parquet:2", "3"]


def test_nested_text_is_rewritten_in_place(run, tmp_path):
    pq.write_table(TABLE, tmp_path / "a.parquet")
    output = run(Modify(str.upper), tmp_path / "a.parquet", format="parquet", overrides=["text_field=meta.title"])
    assert [row["meta"] for row in output.kept] == [{"title": "T", "n": 1}, {"title": "U", "n": None}]
    assert [(row["line"], row["cause"]) for row in output.quarantine] == [(2, "the field 'meta.title' is null")]


def test_bytes_that_are_not_utf8_are_quarantined(run, tmp_path):
    pq.write_table(pa.table({"text": pa.array([b"fine", b"caf\xe9"]).view(pa.string())}), tmp_path / "a.parquet")
    output = run([], tmp_path / "a.parquet")
    assert output.texts == ["fine"]
    assert output.quarantine[0]["raw"].encode("utf-8", "surrogateescape") == b'{"text": "caf\xe9"}'


def test_large_file_is_split_by_row_group(run, tmp_path, monkeypatch):
    texts = [f"document {n}" for n in range(100)]
    pq.write_table(pa.table({"text": texts}), tmp_path / "a.parquet", row_group_size=7)
    monkeypatch.setattr(reading, "SHARD_BYTES", 500)
    output = run([], tmp_path / "a.parquet")
    assert output.summary["shards"]["done"] > 2
    assert (output.texts, output.ledger.record.tolist()) == (texts, list(range(1, 101)))


def test_no_rows_cut_short_and_misnamed(run, tmp_path):
    (tmp_path / "in").mkdir()
    pq.write_table(TABLE.slice(0, 0), tmp_path / "in/empty.parquet")
    (tmp_path / "in/cut.parquet").write_bytes((tmp_path / "in/empty.parquet").read_bytes()[:-20])
    (tmp_path / "in/json.parquet").write_text('{"text": "a"}\n')
    output = run([], tmp_path / "in")
    assert output.summary["shards"] == {"done": 1, "reused": 0, "failed": 2}
    assert "cut.parquet is truncated or corrupt" in output.causes[0]
    assert "json.parquet holds plain text" in output.causes[1]
    empty = DocumentDataset.read_parquet(tmp_path / "in/empty.parquet")
    assert (len(empty), list(empty.df.columns)) == (0, TABLE.column_names)


def test_inputs_with_different_columns_give_one_schema(run, tmp_path):
    write_jsonl(tmp_path / "in/c.jsonl", [{"text": "c", "rare": 1}])
    pq.write_table(pa.table({"text": ["a"], "n": pa.array([1], pa.int8()), "late": [None]}), tmp_path / "in/a.parquet")
    pq.write_table(pa.table({"late": [[1.5]], "text": ["b"]}), tmp_path / "in/b.parquet")
    output = run(Score(len, "size"), tmp_path / "in", format="parquet")
    (schema,) = {pq.read_schema(file) for file in files_in(output.path / "kept")}
    assert schema.field("n").type == pa.int8()
    assert [{name: value for name, value in row.items() if value is not None} for row in output.kept] == [
        {"text": "a", "n": 1, "size": 1},
        {"text": "b", "late": [1.5], "size": 1},
        {"text": "c", "other_fields": '{"rare":1}', "size": 1},
    ]
