import datetime
import decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Modify, Score, Sequential
from curator_core.datasets import DocumentDataset
from curator_core.errors import InputError
from curator_core.filters import WordCountFilter
from curator_core.io import reading
from tests.io.files import read_file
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


@pytest.mark.parametrize("kind", [pa.binary(), pa.large_binary(), pa.binary_view()], ids=str)
def test_text_may_be_stored_as_bytes(tmp_path, kind):
    pq.write_table(pa.table({"text": pa.array(["é".encode(), b"caf\xe9", None], kind)}), tmp_path / "a.parquet")
    documents, unreadable = read_file(tmp_path / "a.parquet")
    assert documents == [{"text": "é"}]
    assert [bad.cause.removeprefix("the field 'text' ") for bad in unreadable] == [
        "holds a byte that is not UTF-8",
        "is null",
    ]


def test_rows_can_be_left_out_of_nested_views(tmp_path):
    view, names = pa.string_view(), pa.array([b"x", b"\xff", b"z"], pa.binary_view()).view(pa.string_view())
    columns = {
        "text": [None, "b", "c"],
        "meta": pa.StructArray.from_arrays([names], ["name"]),
        "tags": pa.array([["x"], [], ["z"]], pa.list_(view)),
        "pairs": pa.array([[], [], [("k", "v")]], pa.map_(view, view)),
    }
    pq.write_table(pa.table(columns), tmp_path / "a.parquet")
    documents, unreadable = read_file(tmp_path / "a.parquet")
    assert documents == [{"text": "c", "meta": {"name": "z"}, "tags": ["z"], "pairs": [("k", "v")]}]
    assert [bad.number for bad in unreadable] == [1, 2]


def test_the_library_takes_fields_from_the_folders_names(tmp_path):
    views = pa.array([["x"]] * 3, pa.list_(pa.string_view()))
    table = pa.table({"text": ["a b", "c", "d e"], "tags": views})
    for row, folder in enumerate(["site=a%2Fb é", "site=a%2Fb é/n=007", "site=__HIVE_DEFAULT_PARTITION__"]):
        (tmp_path / folder).mkdir()
        pq.write_table(table.slice(row, 1), tmp_path / folder / "a.parquet")
    dataset = DocumentDataset.read_parquet(tmp_path)
    assert dataset.to_pandas()[["site", "n"]].fillna("-").values.tolist() == [
        ["-", "-"],
        ["a/b é", "-"],
        ["a/b é", "007"],
    ]
    assert WordCountFilter(min_words=2)(dataset).to_pandas()["text"].tolist() == ["d e", "a b"]


def test_sparks_timestamps_do_not_wrap_around(tmp_path):
    rows = [{"text": "a", "until": datetime.datetime(year, 12, 31, 1, 2, 3, 456789)} for year in (1500, 2024, 9999)]
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "a.parquet", flavor="spark", store_schema=False)
    assert read_file(tmp_path / "a.parquet") == (rows, [])


@pytest.mark.parametrize(
    ("names", "cause"),
    [
        (["text", "n", "n"], "more than one column named 'n'"),
        (["body", "n", "m"], "'text' is missing.*'body', 'n', 'm'"),
        (["body", "text", "m"], "'text' is not a string but int64"),
    ],
)
def test_unfit_columns_fail_the_file(tmp_path, names, cause):
    pq.write_table(pa.table([["a"], [1], [2]], names), tmp_path / "a.parquet")
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "a.parquet")


def test_a_damaged_column_name_fails_the_file(tmp_path):
    pq.write_table(pa.table({"text": ["a"], "name": [1]}), tmp_path / "a.parquet", store_schema=False)
    with pytest.raises(InputError, match="truncated or corrupt"):
        read_file(tmp_path / "a.parquet", (tmp_path / "a.parquet").read_bytes().replace(b"name", b"n\xffme"))


def test_a_row_group_may_misstate_its_size(tmp_path):
    pq.write_table(pa.table({"text": ["a"]}), tmp_path / "a.parquet", use_dictionary=False, write_statistics=False)
    size, content = (
        pq.read_metadata(tmp_path / "a.parquet").row_group(0).total_byte_size,
        (tmp_path / "a.parquet").read_bytes(),
    )
    # The group's size and its count of rows, in Thrift. An odd number is a negative one.
    damaged = content.replace(bytes([0x16, 2 * size, 0x16, 2, 0x26]), bytes([0x16, 1, 0x16, 2, 0x26]))
    assert damaged != content and read_file(tmp_path / "a.parquet", damaged) == ([{"text": "a"}], [])


def test_a_type_that_arrow_lacks_fails_the_file_alone(tmp_path, monkeypatch):
    def refuse(*_, **__):
        raise pa.ArrowNotImplementedError("Integers with more than 64 bits not implemented")

    pq.write_table(TABLE, tmp_path / "a.parquet")
    monkeypatch.setattr(pq, "ParquetFile", refuse)
    with pytest.raises(InputError, match=r"a\.parquet uses a part of Parquet.*64 bits"):
        read_file(tmp_path / "a.parquet")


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
        {"text": "c", "other_fields": '{"rare": 1}', "size": 1},
    ]
