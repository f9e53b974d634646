import json

import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Filter, Score, get_client
from curator_core.datasets import DocumentDataset
from curator_core.filters import WordCountFilter
from tests.support import files_in, read_records, write_jsonl


def written(folder):
    return {str(file.relative_to(folder)): read_records(file) for file in files_in(folder)}


def test_lists_and_dicts_stay_what_they_are(tmp_path):
    records = [{"text": "a", "tags": ["x"], "meta": {"n": 1}}, {"text": "b", "tags": [], "meta": {"n": 2}}]
    dataset = WordCountFilter(1)(DocumentDataset.from_pandas(pd.DataFrame(records), npartitions=2))
    dataset.to_json(tmp_path / "json")
    dataset.to_parquet(tmp_path / "parquet")
    assert DocumentDataset.read_json(tmp_path / "json").to_pandas().to_dict("records") == records
    assert pq.read_table(tmp_path / "parquet").to_pylist() == records


def test_parquet_files_share_a_schema_when_a_field_changes_kind(tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": "a", "late": None, "shape": 1}])
    write_jsonl(tmp_path / "in/b.jsonl", [{"text": "b", "late": "now", "shape": [1], "rare": 2}])
    DocumentDataset.read_json(tmp_path / "in", files_per_partition=1).to_parquet(tmp_path / "out")
    assert len({pq.read_schema(file) for file in files_in(tmp_path / "out")}) == 1
    table = pq.read_table(tmp_path / "out")
    assert (table["late"].to_pylist(), table["rare"].to_pylist()) == ([None, "now"], [None, 2])
    assert [json.loads(text) for text in table["shape"].to_pylist()] == [1, [1]]


def test_writing_again_leaves_no_stale_parts_and_a_failed_write_changes_nothing(tmp_path):
    frame = pd.DataFrame({"text": list("abcd")})
    DocumentDataset.from_pandas(frame, npartitions=4).to_json(tmp_path)
    DocumentDataset.read_json(tmp_path).to_json(tmp_path)
    expected = {"part-00000.jsonl": frame.to_dict("records")}
    assert written(tmp_path) == expected
    with pytest.raises(ZeroDivisionError):
        Filter(lambda text: 1 / (text != "d"), "text")(DocumentDataset.from_pandas(frame, 4)).to_json(tmp_path)
    assert written(tmp_path) == expected


@pytest.mark.parametrize(("method", "suffix"), [("to_json", "jsonl"), ("to_parquet", "parquet")])
def test_write_to_filename_joins_the_partitions_of_a_file(tmp_path, method, suffix):
    records = {name: [{"text": f"{name} {n}"} for n in range(20)] for name in ("x/a", "y/a")}
    for name in records:
        write_jsonl(tmp_path / f"in/{name}.jsonl", records[name])
    dataset = DocumentDataset.read_json(tmp_path / "in", add_filename=True, blocksize=100)
    assert dataset.df.npartitions > 2
    getattr(dataset, method)(tmp_path / "out", write_to_filename=True)
    assert written(tmp_path / "out") == {f"{name}.{suffix}": rows for name, rows in records.items()}


def test_partition_values_cannot_leave_the_folder(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "lang": ["en", "../x"]})
    DocumentDataset.from_pandas(frame).to_json(tmp_path / "out", partition_on="lang", compression="gzip")
    assert list(written(tmp_path)) == ["out/lang=..%2Fx/part-00000.jsonl.gz", "out/lang=en/part-00000.jsonl.gz"]


def test_columns_input_meta_and_tables_without_text(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", [{"content": "a", "n": 1, "other": 0}])
    frame = DocumentDataset.read_json(path, columns=["n", "content"], input_meta="{'n': 'float32'}").to_pandas()
    assert (frame.to_dict("records"), frame.n.dtype) == ([{"n": 1.0, "content": "a"}], "float32")


def test_file_that_changed_is_read_again(tmp_path):
    kept_alive = []
    for text in "old", "new":
        kept_alive.append(DocumentDataset.read_json(write_jsonl(tmp_path / "a.jsonl", [text])))
        assert kept_alive[-1].to_pandas().text.tolist() == [text]


TEXTS = ["one", "two words", "now three words", None]


@pytest.mark.parametrize(
    "column",
    [
        pd.array(TEXTS, dtype=object),
        pd.array(TEXTS, dtype="string[python]"),
        pd.Categorical(TEXTS),
        pd.arrays.ArrowExtensionArray(pa.array(["cut off", *TEXTS])[1:]),
        pd.arrays.ArrowExtensionArray(pa.chunked_array([TEXTS[:1], [], TEXTS[1:]], pa.string())),
    ],
)
def test_every_kind_of_string_column_gives_the_same_result(column):
    frame = pd.DataFrame({"text": pd.Series(column, index=list("dcba"), dtype=getattr(column, "dtype", None))})
    result = Score(WordCountFilter(), "n")(DocumentDataset.from_pandas(frame, sort=False)).to_pandas()
    assert result.n.to_dict() == {"d": 1, "c": 2, "b": 3, "a": 0}


def test_client_listens_on_loopback_behind_tls_and_closes_its_cluster(tmp_path):
    def listening():
        processes = [psutil.Process(), *psutil.Process().children(recursive=True)]
        return {link.laddr for p in processes for link in p.net_connections() if link.status == "LISTEN"}

    before = listening()
    with get_client(n_workers=1) as client:
        assert client.scheduler.address.startswith("tls://127.0.0.1")
        assert {address.ip for address in listening() - before} == {"127.0.0.1"}
        WordCountFilter(2)(DocumentDataset.read_json(write_jsonl(tmp_path / "a.jsonl", TEXTS[:3]))).to_json(
            tmp_path / "o"
        )
    assert [row["text"] for row in written(tmp_path / "o")["part-00000.jsonl"]] == TEXTS[1:3]
    assert listening() <= before
