"""The cuDF backend. Each test runs on real cuDF where there is one, and on a stand-in that only shows the routing."""

import datetime
import logging

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

pytest.importorskip("distributed")

from distributed import LocalCluster, get_worker

from curator_core import BackendError, CharacterNormalizer, Module, NormalizeCharacters, Score, Sequential, ToBackend
from curator_core.data.backends import backend_of
from curator_core.datasets import DocumentDataset
from curator_core.filters import WordCountFilter
from tests.normalizer import reference
from tests.normalizer.reference import as_list
from tests.support import read_records, write_jsonl

RECORDS = [
    {"id": 9007199254740993, "text": "Héllo, Wörld again", "url": "a", "stars": 5},
    {"id": 2, "text": "short"},
    {"id": 3, "text": "two words", "url": "b"},
    {"id": 4, "text": "東京 is a large City", "stars": 1},
]
NORMALIZED = ["hello ,  world again", "short", "two words", " 東  京  is a large city"]


class KeepLong(Module):
    """A user's module. With `room`, it runs out of memory on more documents than that."""

    def __init__(self, room=None):
        super().__init__(input_backend="cudf")
        self.room = room

    def call(self, dataset):
        frame = dataset.df.map_partitions(self.allocate, meta=dataset.df._meta)
        frame["length"] = frame["text"].str.len()
        frame["has_url"] = frame["url"].notnull()
        return DocumentDataset(frame[frame["length"] > 10])

    def allocate(self, partition):
        assert backend_of(partition) == "cudf"
        if self.room is not None and len(partition) > self.room:
            raise MemoryError("std::bad_alloc: out_of_memory")
        return partition


def worker_name(_):
    return get_worker().name


@pytest.fixture(scope="module")
def gpu_scheduler():
    """A cluster within this process, of one CPU worker and one that has the resource GPU."""
    options = {"host": "127.0.0.1", "protocol": "tcp://", "memory_limit": 0, "silence_logs": logging.ERROR}
    http = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options, **http) as cluster:
        spec = cluster.new_spec
        cluster.worker_spec["gpu"] = {**spec, "options": {**spec["options"], "resources": {"GPU": 1}}}
        cluster.scale(2)
        cluster.wait_for_workers(2)
        yield cluster.scheduler_address


@pytest.mark.parametrize("device", ["auto", "cpu", "gpu"])
def test_cudf_in_gives_cudf_out(cudf, device):
    rows = reference.random_rows(1, ["[SEP]"])
    series = cudf.from_pandas(pd.Series(rows, range(len(rows), 0, -1), "str", "body")).iloc[3:-2]
    result = CharacterNormalizer(True, ["[SEP]"], device).normalize(series)
    assert backend_of(result) == "cudf"
    result = result.to_pandas()
    assert as_list(result) == [reference.normalize(row, True, ["[SEP]"]) for row in rows[3:-2]]
    assert (result.name, list(result.index)) == ("body", list(range(len(rows) - 3, 2, -1)))


@pytest.mark.parametrize("rows", [[], [None, None], ["", ""], ["\x00", None]])
def test_columns_without_text(cudf, rows):
    result = CharacterNormalizer(True).normalize(cudf.from_pandas(pd.Series(rows, dtype="str")))
    assert as_list(result.to_pandas()) == [reference.normalize(row, True) for row in rows]


@pytest.mark.parametrize("device", ["cpu", "gpu"])
def test_a_column_of_categories(cudf, device):
    series = cudf.from_pandas(pd.Series(["A.", None, "É", "A."], dtype="category"))
    assert as_list(CharacterNormalizer(True, device=device).normalize(series).to_pandas()) == [
        "a . ",
        None,
        "e",
        "a . ",
    ]


def test_a_column_of_numbers_is_refused(cudf):
    with pytest.raises(TypeError, match="Expected text"):
        CharacterNormalizer(True).normalize(cudf.from_pandas(pd.Series([1])))


@pytest.mark.gpu
@pytest.mark.parametrize("do_lower", [True, False])
def test_every_code_point_matches_cudfs_own_normalizer(real_cudf, do_lower):
    from cudf.core.character_normalizer import CharacterNormalizer as Theirs

    series = real_cudf.Series(reference.EVERY_CHARACTER)
    ours, theirs = CharacterNormalizer(do_lower).normalize(series), Theirs(do_lower).normalize(series)
    assert ours.to_arrow().to_pylist() == theirs.to_arrow().to_pylist()


def test_the_library_reads_computes_and_writes_on_cudf(cudf, tmp_path):
    dataset = DocumentDataset.read_json(write_jsonl(tmp_path / "in.jsonl", RECORDS), backend="cudf")
    result = Sequential([KeepLong(), NormalizeCharacters(device="gpu")])(dataset)
    assert result.backend == "cudf"
    result.to_json(tmp_path / "json")
    assert read_records(tmp_path / "json/part-00000.jsonl") == [
        {**RECORDS[0], "length": 18, "has_url": True, "normalized_text": NORMALIZED[0]},
        {**RECORDS[3], "url": None, "length": 18, "has_url": False, "normalized_text": NORMALIZED[3]},
    ]
    result.to_parquet(tmp_path / "parquet")
    back = ToBackend("pandas")(DocumentDataset.read_parquet(tmp_path / "parquet", backend="cudf"))
    assert backend_of(back.df.compute()) == "pandas"
    assert back.df.compute()["id"].tolist() == [RECORDS[0]["id"], 4]


def test_the_library_writes_categories_from_cudf(cudf, tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "kind": pd.Categorical(["x", "y"])}, index=[7, 7])
    DocumentDataset.from_pandas(frame, backend="cudf").to_json(tmp_path / "out")
    assert read_records(tmp_path / "out/part-00000.jsonl") == frame.to_dict("records")


def test_a_pandas_module_refuses_cudf_data(cudf):
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["a"]}), backend="cudf")
    with pytest.raises(BackendError, match=r'WordCountFilter.*ToBackend\("pandas"\)'):
        WordCountFilter()(dataset)


def test_a_dotted_field_reaches_into_a_struct(cudf):
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"page": [{"body": "A."}]}), backend="cudf")
    result = NormalizeCharacters(text_field="page.body", output_field="page.body")(dataset)
    assert result.to_pandas()["page"].tolist() == [{"body": "a . "}]


@pytest.mark.parametrize("odd", [pd.Series([1, "a"]), pd.Series([0, 1], dtype=pd.ArrowDtype(pa.date32()))])
def test_the_library_names_a_field_that_cudf_cannot_hold(cudf, odd):
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["a", "b"], "odd": odd}))
    with pytest.raises(BackendError, match="the field 'odd'"):
        ToBackend("cudf")(dataset).df.compute()


@pytest.mark.parametrize("room", [None, 1])
def test_a_users_module_in_the_flow_keeps_the_ledger_and_the_other_fields(cudf, run, gpu_scheduler, tmp_path, room):
    records = [{**record, "odd": odd} for record, odd in zip(RECORDS, [1, "a", None, [{}]], strict=True)]
    write_jsonl(tmp_path / "in/a.jsonl", records)
    write_jsonl(tmp_path / "in/b.jsonl", [{"id": 5, "text": "no record here has a URL"}])
    steps = [WordCountFilter(2), ToBackend("cudf"), KeepLong(room), NormalizeCharacters(), ToBackend("pandas")]
    output = run(steps, tmp_path / "in", cluster=gpu_scheduler)
    assert output.kept[:2] == [
        {**records[0], "length": 18, "has_url": True, "normalized_text": NORMALIZED[0]},
        {**records[3], "length": 18, "has_url": False, "normalized_text": NORMALIZED[3]},
    ]
    assert output.ledger["fate"].tolist() == ["kept", "rejected", "rejected", "kept", "kept"]
    assert output.summary["rejected_by"] == {"WordCountFilter": 1, "KeepLong": 1}


def test_a_document_too_large_for_the_gpu_fails_its_shard(cudf, run, gpu_scheduler, tmp_path):
    output = run([ToBackend("cudf"), KeepLong(0)], write_jsonl(tmp_path / "a.jsonl", RECORDS), cluster=gpu_scheduler)
    assert not output.kept
    assert "out_of_memory" in output.causes[0]


def test_parquet_types_that_cudf_lacks_pass_through_the_flow(cudf, run, gpu_scheduler, tmp_path):
    record = {"text": "long enough to keep", "url": "a", "day": datetime.date(2020, 1, 2)}
    pq.write_table(pa.Table.from_pylist([record]), tmp_path / "a.parquet")
    output = run([ToBackend("cudf"), KeepLong()], tmp_path / "a.parquet", cluster=gpu_scheduler, format="parquet")
    assert output.kept == [{**record, "length": 19, "has_url": True}]


def test_gpu_steps_run_on_gpu_workers_and_give_the_cpus_bytes(cudf, run, gpu_scheduler, tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", RECORDS)
    on_gpu = [ToBackend("cudf"), NormalizeCharacters(device="gpu"), ToBackend("pandas")]
    assert run(on_gpu, path, cluster=gpu_scheduler).kept_bytes == run([NormalizeCharacters()], path).kept_bytes

    class Where(NormalizeCharacters):
        def process(self, batch):
            batch.set(self.output_field, [get_worker().name] * len(batch))

    steps = [Score(worker_name, "before"), Where(output_field="during"), Score(worker_name, "after")]
    record = run(steps, path, cluster=gpu_scheduler).kept[0]
    assert (record["before"], record["during"], record["after"]) == (0, "gpu", 0)


def test_a_cluster_without_gpu_workers_is_refused(stand_in, run, tmp_path):
    with pytest.raises(BackendError, match="needs a GPU"):
        run([NormalizeCharacters(device="gpu")], write_jsonl(tmp_path / "a.jsonl", RECORDS), tmp_path / "out")
    assert not list((tmp_path / "out").glob("kept/*"))
