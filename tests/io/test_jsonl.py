"""JSON Lines as people really save it, through the flow and through the library."""

import gzip
import json
import warnings

import pyarrow as pa
import pytest

from curator_core import Modify, Score
from curator_core.datasets import DocumentDataset
from curator_core.errors import InputError, UsageError
from curator_core.filters import WordCountFilter
from curator_core.io import lines, reading
from curator_core.io.compression import zstd
from tests.support import files_in, read_records, write_jsonl

RECORDS = [{"id": n, "text": f"document número {n}\nsecond line"} for n in range(30)]
LINES = [json.dumps(record, ensure_ascii=False).encode() for record in RECORDS]
CLEAN = b"".join(line + b"\n" for line in LINES)
BOM = b"\xef\xbb\xbf"


def long_window(content):
    compressor = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: 29})
    return compressor.compress(content) + compressor.flush()


SKIPPABLE_FRAME = b"\x50\x2a\x4d\x18\x02\x00\x00\x00hi"
AS_CLEAN = {
    "bom.jsonl": BOM + CLEAN,
    "joined.jsonl": b"".join(BOM + line + b"\n" for line in LINES),
    "crlf.jsonl": CLEAN.replace(b"}\n", b"}\r\n"),
    "blank.jsonl": b"\n" + CLEAN.replace(b"}\n", b"}\n \n\r\n"),
    "unended.jsonl": CLEAN[:-1],
    "UPPER.JSONL": CLEAN,
    "plain.json": CLEAN,
    "plain.ndjson": CLEAN,
    "members.jsonl.gz": gzip.compress(CLEAN[:101]) + gzip.compress(b"") + gzip.compress(CLEAN[101:]) + b"\0" * 9,
    "frames.jsonl.zst": SKIPPABLE_FRAME + zstd.compress(CLEAN[:101]) + SKIPPABLE_FRAME + zstd.compress(CLEAN[101:]),
    "long.json.zst": long_window(CLEAN),
    "spaces [and] accénts.jsonl": CLEAN,
}


def through_library(path, tmp_path, module=None):
    dataset = DocumentDataset.read_json(path)
    # A persisted dataset goes through frames, where the records could otherwise be copied as in a flow.
    (module(dataset) if module else dataset).persist().to_json(tmp_path / "library")
    return b"".join(file.read_bytes() for file in files_in(tmp_path / "library"))


def parse(content):
    return [json.loads(line) for line in content.split(b"\n") if line]


@pytest.mark.parametrize("name", AS_CLEAN)
def test_reads_as_the_clean_file(run, tmp_path, name):
    (tmp_path / name).write_bytes(AS_CLEAN[name])
    assert list(run([], tmp_path / name).kept_bytes.values()) == [CLEAN]
    assert parse(through_library(tmp_path / name, tmp_path)) == RECORDS


FAULTY_FILES = {
    "array.json": (json.dumps(RECORDS, indent=1).encode(), "one JSON array"),
    "indented.json": (json.dumps(RECORDS[0], indent=1).encode(), "indented JSON"),
    "cut.jsonl.gz": (gzip.compress(CLEAN)[:-12], "cut.jsonl.gz is truncated or corrupt"),
    "cut.jsonl.zst": (zstd.compress(CLEAN)[:-3], "cut.jsonl.zst is truncated or corrupt"),
    "checksum.jsonl.gz": (gzip.compress(CLEAN)[:-8] + b"\0" * 8, "truncated or corrupt"),
    "zipped.jsonl": (gzip.compress(CLEAN), "holds gzip data"),
    "unzipped.jsonl.gz": (CLEAN, "holds plain text"),
    "other.jsonl.gz": (zstd.compress(CLEAN), "holds zstd data"),
    "wide.jsonl": (CLEAN.decode().encode("utf-16"), "UTF-16"),
    "wide-unmarked.jsonl": (CLEAN.decode().encode("utf-16-le"), "UTF-16"),
    "old-mac.jsonl": (CLEAN.replace(b"\n", b"\r"), "bare carriage return"),
    "prose.jsonl": (b"Not JSON at all.\n", "no readable record.*broken JSON"),
    "much-broken.jsonl": (CLEAN + b"{\n" * 11, "11 of 41 records are unreadable"),
}


@pytest.mark.parametrize("name", FAULTY_FILES)
def test_faulty_file_fails_its_own_shard_and_names_the_cause(run, tmp_path, name):
    content, cause = FAULTY_FILES[name]
    write_jsonl(tmp_path / "in/good.jsonl", RECORDS)
    (tmp_path / "in" / name).write_bytes(content)
    output = run([], tmp_path / "in")
    assert output.kept == RECORDS
    assert output.summary["shards"] == {"done": 1, "reused": 0, "failed": 1}
    with pytest.raises(InputError, match=cause) as error:
        DocumentDataset.read_json(tmp_path / "in")
    assert output.causes == [str(error.value)]


def test_missing_text_field_lists_the_fields_found(run, tmp_path):
    output = run([WordCountFilter()], write_jsonl(tmp_path / "a.jsonl", [{"url": "u", "content": "c"}]))
    assert "'text' is missing (fields found: 'url', 'content'" in output.causes[0]


UNREADABLE = {
    b'{"text": null}': "the field 'text' is null",
    b'{"id": 1}': "the field 'text' is missing",
    b'{"text": 5}': "the field 'text' is not a string",
    b'{"text": "cut': "broken JSON",
    b'{"text": "a"} {"text": "b"}': "broken JSON",
    b'["text"]': "not an object",
    b'{"text": "caf\xe9"}': "byte 14 is not UTF-8",
    b'{"text": "a", "other": "caf\xe9"}': "not UTF-8",
    b'{"text": "bad \\x escape"}': "broken JSON",
    b'{"text": "a", "deep": ' + b"[" * 100_000 + b"]" * 100_000 + b"}": "nested too deeply",
}


@pytest.mark.parametrize(
    "broken",
    [[b'{"text": "a",', b'"n": 1} {"text": "b"}'], [b'{"text": "a}', b'{"} {"text": "b"}'], [b'{"text": [{}', b"{}]}"]],
)
def test_object_that_spans_lines_is_not_taken_for_two(run, tmp_path, broken):
    (tmp_path / "a.jsonl").write_bytes(b"\n".join([*LINES, *broken]))
    output = run([], tmp_path / "a.jsonl")
    assert (output.kept, [record["line"] for record in output.quarantine]) == (RECORDS, [31, 32])


def test_unreadable_records_are_quarantined_as_they_were(run, tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(b"\n".join([*LINES[:3], b"", *UNREADABLE, *LINES[3:]]))
    output = run([], path)
    assert output.kept == RECORDS
    assert [record["raw"].encode("utf-8", "surrogateescape") for record in output.quarantine] == list(UNREADABLE)
    assert [(record["file"], record["line"]) for record in output.quarantine] == [("a.jsonl", n) for n in range(5, 15)]
    for record, cause in zip(output.quarantine, UNREADABLE.values(), strict=True):
        assert cause in record["cause"]
    assert output.ledger.fate.tolist() == ["kept"] * 3 + ["quarantined"] * 10 + ["kept"] * 27
    assert (output.summary["read"], output.summary["quarantined"]) == (40, 10)
    assert all(file.stat().st_mode & 0o077 == 0 for file in (output.path / "quarantine").iterdir())

    with pytest.warns(UserWarning, match="10 unreadable records.*a.jsonl, line 5"):
        dataset = DocumentDataset.read_json(path)
    assert dataset.to_pandas().to_dict("records") == RECORDS
    assert dataset.quarantined.raw.tolist() == list(UNREADABLE)


AWKWARD = (
    b'{"text":"a b","big":9007199254740993,"huge":123456789012345678901234567890,"long":0.12345678901234567890123,'
    b'"date":"2024-01-02","digits":"007","nan":NaN,"varies":null,"shape":1,"zero":1.10,"nested":{"x":[1e400,-0]}}\n'
    b'{"text":"c\xe2\x80\xa8d\\u0000e","big":1,"varies":"now a string","shape":[1,{"a":null}],"only_here":true}\n'
)


def test_unchanged_values_keep_their_spelling(run, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(AWKWARD)
    expected = AWKWARD.replace(b"}}\n", b'},"size":3}\n').replace(b"true}", b'true,"size":5}')
    assert list(run(Score(len, "size"), tmp_path / "a.jsonl").kept_bytes.values()) == [expected]
    assert through_library(tmp_path / "a.jsonl", tmp_path, Score(len, "size")) == expected


def test_lone_surrogate_is_seen_as_the_replacement_character(run, tmp_path):
    line = b'{"text":"cut \\ud83d and whole \\ud83d\\ude00","other":"\\udc00"}\n'
    (tmp_path / "a.jsonl").write_bytes(line)
    output = run([Score(ascii, "seen"), Modify(lambda text: text)], tmp_path / "a.jsonl")
    assert output.kept[0]["seen"] == ascii("cut \ufffd and whole \U0001f600")
    assert next(iter(output.kept_bytes.values())).startswith(line[:-2])
    assert parse(through_library(tmp_path / "a.jsonl", tmp_path, Score(ascii, "seen"))) == output.kept


def test_empty_files_and_emptied_shards(run, tmp_path):
    for name in "empty.jsonl", "empty.jsonl.gz", "empty.parquet":
        (tmp_path / "in").mkdir(exist_ok=True)
        (tmp_path / "in" / name).touch()
    write_jsonl(tmp_path / "in/short.jsonl", ["", " \n", "one"])
    chain = [WordCountFilter(min_words=2), Score(len, "size")]
    output = run(chain, tmp_path / "in")
    assert (output.kept, output.summary["shards"]["done"]) == ([], 4)
    assert output.ledger.score_WordCountFilter.tolist() == [0, 0, 1]
    with warnings.catch_warnings(action="error"):
        assert len(chain[1](chain[0](DocumentDataset.read_json(tmp_path / "in")))) == 0


def test_name_with_a_dot_is_not_filled_from_a_nested_object(tmp_path):
    records = [{"text": "a", "meta.n": "flat"}, {"text": "b", "meta": {"n": "nested"}}]
    assert parse(through_library(write_jsonl(tmp_path / "a.jsonl", records), tmp_path)) == records


def test_dotted_text_field_reaches_into_objects(run, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"meta": {"key": 7, "body": "ab", "n": 1.5}}, {"meta.body": "cd"}])
    output = run(Modify(str.upper), path, overrides=["text_field=meta.body", "id_field=meta.key"])
    assert output.kept == [{"meta": {"key": 7, "body": "AB", "n": 1.5}}, {"meta.body": "CD"}]
    assert output.ledger.id.tolist() == ["7", "a.jsonl:2"]


@pytest.mark.parametrize("name", ["a.jsonl", "a.jsonl.gz"])
def test_record_past_the_limit_is_quarantined_whole(run, tmp_path, monkeypatch, name):
    monkeypatch.setattr(lines, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(reading, "BATCH_BYTES", 200)
    fits, too_large = (json.dumps({"text": "x" * size}).encode() for size in (988, 989))
    content = CLEAN + too_large + b"\n" + fits + b"\n" + too_large * 9
    (tmp_path / name).write_bytes(gzip.compress(content) if name.endswith(".gz") else content)
    output = run([], tmp_path / name)
    assert output.kept == [*RECORDS, json.loads(fits)]
    assert [(r["line"], r["raw"].encode()) for r in output.quarantine] == [(31, too_large), (33, too_large * 9)]


@pytest.mark.parametrize("shard_bytes", [1, 97, 400])
def test_large_file_is_split_without_changing_records_or_their_numbers(run, tmp_path, monkeypatch, shard_bytes):
    path = tmp_path / "a.jsonl"
    path.write_bytes(BOM + b"\r\n\n".join(LINES) + b"\nbroken")
    monkeypatch.setattr(reading, "SHARD_BYTES", shard_bytes)
    output = run([], path)
    assert output.summary["shards"]["done"] > 3
    assert output.kept == RECORDS
    assert output.ledger.record.tolist() == [*range(1, 60, 2), 60]


@pytest.mark.parametrize("output_format", ["jsonl.gz", "jsonl.zst"])
def test_compressed_output_is_the_same_bytes_every_time(run, tmp_path, output_format):
    path = write_jsonl(tmp_path / "a.jsonl", RECORDS)
    first, second = (run([], path, format=output_format) for _ in range(2))
    assert first.kept_bytes == second.kept_bytes
    assert read_records(first.path / f"kept/a.00000.{output_format}") == RECORDS


def test_parquet_from_json_has_one_schema_and_loses_nothing(run, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "in/a.jsonl").write_bytes(AWKWARD)
    write_jsonl(tmp_path / "in/b.jsonl", [{"id": 12, "text": "x"}, {"id": "y", "text": "y"}])
    output = run(Score(len, "size"), tmp_path / "in", format="parquet")
    schemas = {pa.parquet.read_schema(file) for file in files_in(output.path / "kept")}
    assert [schema.names for schema in schemas] == [["id", "text", "size", "other_fields"]]
    assert output.kept[0]["other_fields"].encode() == AWKWARD.split(b"\n")[0].replace(b'"text":"a b",', b"")
    assert [(row["id"], row["other_fields"]) for row in output.kept[2:]] == [("12", '{"id": 12}'), ("y", "{}")]


def test_folder_is_read_without_what_is_not_data(run, tmp_path):
    for name in "x/a.jsonl", "y/a.jsonl", "y/a.ndjson", ".hidden.jsonl", ".cache/a.jsonl", "_temporary/a.jsonl":
        write_jsonl(tmp_path / "in" / name, [name])
    for name in "_SUCCESS", ".a.jsonl.crc", "README.md":
        (tmp_path / "in" / name).write_text("not data")
    for _ in range(2):
        output = run([], [tmp_path / "in", tmp_path / "in/x/a.jsonl"], tmp_path / "in/out")
        assert output.texts == ["x/a.jsonl", "y/a.jsonl", "y/a.ndjson"]
    assert list(output.kept_bytes) == ["x/a.00000.jsonl", "y/a.00000.jsonl", "y/a~2.00000.jsonl"]
    assert run([], str(tmp_path / "in/*/*.jsonl")).texts == ["x/a.jsonl", "y/a.jsonl"]


@pytest.mark.parametrize("name", ["absent.jsonl", "absent*.jsonl"])
def test_input_that_names_nothing_is_refused(run, tmp_path, name):
    with pytest.raises(UsageError, match="absent"):
        run([], tmp_path / name, tmp_path / "out")
    with pytest.raises(UsageError, match="absent"):
        DocumentDataset.read_json(tmp_path / name)
    assert not (tmp_path / "out").exists()
