import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Filter, Modify, Score, Sequential
from curator_core.data.texts import Texts
from curator_core.datasets import DocumentDataset
from curator_core.datasets.partitions import as_json_lines
from curator_core.errors import UsageError
from curator_core.modifiers import TextsModifier
from tests.support import files_in, read_records, write_jsonl


def test_writing_by_input_name_removes_no_earlier_file(tmp_path):
    for name in "part-00000.jsonl", "part-00001.jsonl":
        dataset = DocumentDataset.read_json(write_jsonl(tmp_path / name, ["a"]), add_filename=True)
        dataset.to_json(tmp_path / "out", write_to_filename=True)
    assert [file.name for file in files_in(tmp_path / "out")] == ["part-00000.jsonl", "part-00001.jsonl"]


def test_converting_in_place_keeps_the_source(tmp_path):
    DocumentDataset.read_json(write_jsonl(tmp_path / "part-00000.jsonl", ["a"])).to_parquet(tmp_path)
    assert [file.name for file in files_in(tmp_path)] == ["part-00000.jsonl", "part-00000.parquet"]


def test_numbers_stay_numbers_in_parquet(tmp_path):
    for name, scores in ("a", [1e-05, 0.5]), ("b", [0, 1]), ("c", [2, 0.25]):
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"text": name, "score": score} for score in scores])
    dataset = DocumentDataset.read_json(tmp_path / "in", files_per_partition=1)
    Score(lambda text: 0.5 if text == "c" else 0, "own")(dataset).to_parquet(tmp_path / "out")
    table = pq.read_table(tmp_path / "out")
    assert table["score"].to_pylist() == [1e-05, 0.5, 0, 1, 2, 0.25]
    assert table["own"].to_pylist() == [0, 0, 0, 0, 0.5, 0.5]


def test_integer_that_no_float_holds_is_not_rounded(tmp_path):
    for name, number in ("a", 2**60 + 1), ("b", 0.5):
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"text": name, "n": number}])
    for files in 1, 2:
        DocumentDataset.read_json(tmp_path / "in", files_per_partition=files).to_parquet(tmp_path / "out")
        assert pq.read_table(tmp_path / "out")["n"].to_pylist() == [str(2**60 + 1), "0.5"]


def test_emptied_partition_has_no_say_in_the_types(tmp_path):
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["a", "b"], "year": ["1984", "?"]}), npartitions=2)
    Sequential([Filter(str.isdigit, "year"), Modify(int, "year")])(dataset).to_parquet(tmp_path)
    assert pq.read_table(tmp_path)["year"].to_pylist() == [1984]


def test_nested_score_keeps_the_types_of_a_struct(tmp_path):
    meta = pa.array([{"n": 1}, {"n": 2}], pa.struct([("n", pa.int8())]))
    pq.write_table(pa.table({"text": ["a", "bc"], "meta": meta}), tmp_path / "in.parquet")
    Score(len, "meta.size")(DocumentDataset.read_parquet(tmp_path / "in.parquet")).to_parquet(tmp_path / "out")
    written = pq.read_table(tmp_path / "out")["meta"]
    assert written.to_pylist() == [{"n": 1, "size": 1}, {"n": 2, "size": 2}]
    assert written.type.field("n").type == pa.int8()


def test_text_keeps_its_type_whether_or_not_a_modifier_changed_its_partition(tmp_path):
    class Trim(TextsModifier):
        def rewrite(self, texts):
            trimmed = Texts.of([text.strip() for text in texts.to_list()])
            return trimmed if trimmed.differs_from(texts).any() else texts

    for name, text in ("a", "clean"), ("b", " padded "):
        pq.write_table(pa.table({"text": [text]}), tmp_path / f"{name}.parquet")
    Trim()(DocumentDataset.read_parquet(tmp_path, files_per_partition=1)).to_parquet(tmp_path / "out")
    assert pq.read_table(tmp_path / "out").equals(pa.table({"text": ["clean", "padded"]}))


def test_partitioned_parquet_reads_back_in_pandas_and_here(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b", "c"], "lang": ["en", "x/y", None]})
    DocumentDataset.from_pandas(frame[:2]).to_parquet(tmp_path / "out", partition_on="lang")
    assert pd.read_parquet(tmp_path / "out").lang.tolist() == ["en", "x/y"]
    DocumentDataset.from_pandas(frame).to_parquet(tmp_path / "out", partition_on="lang")
    back = DocumentDataset.read_parquet(tmp_path / "out").to_pandas().sort_values("text")
    assert back.lang.fillna("null").tolist() == ["en", "x/y", "null"]


def test_file_of_an_emptied_input_is_not_left_stale(tmp_path):
    for name in "a", "bc":
        write_jsonl(tmp_path / f"in/{name}.jsonl", [name])
    dataset = DocumentDataset.read_json(tmp_path / "in", add_filename=True)
    stricter = Filter(lambda text: len(text) > 1, "text")(dataset)
    dataset.to_json(tmp_path / "out", write_to_filename=True)
    with pytest.raises(UsageError, match=r"a\.jsonl is named after"):
        stricter.to_json(tmp_path / "out", write_to_filename=True)
    stricter.to_json(tmp_path / "new", write_to_filename=True)
    assert [file.name for file in files_in(tmp_path / "new")] == ["bc.jsonl"]


def test_files_go_straight_to_files_only_while_nothing_else_touched_the_frame(tmp_path):
    def written(dataset):
        dataset.to_json(tmp_path / "out")
        return [file.read_text() for file in files_in(tmp_path / "out")]

    for name in "ab":
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"text": name, "meta": {"n": 1}}])
    source = DocumentDataset.read_json(tmp_path / "in", files_per_partition=1)
    dataset = Score(len, "size")(source)
    assert written(dataset) == [f'{{"text": "{name}", "meta": {{"n": 1}},"size":1}}\n' for name in "ab"]
    assert written(DocumentDataset(source.df.partitions[1].optimize())) == ['{"text": "b", "meta": {"n": 1}}\n']
    dataset.df["size"] += 1
    assert written(dataset) == [f'{{"text":"{name}","meta":{{"n":1}},"size":2}}\n' for name in "ab"]


@pytest.mark.parametrize(
    "step",
    [
        Filter(lambda n: n > 1, "n"),
        Score(len, "meta.size"),
        *(Score(repr, "seen", field) for field in ("n", "title", "meta.key")),
    ],
)
def test_to_json_gives_what_a_frame_gives(tmp_path, step):
    write_jsonl(tmp_path / "in/a.jsonl", [{"text": "a", "n": 2, "title": "t", "meta": {"key": "k"}}])
    write_jsonl(tmp_path / "in/b.jsonl", [{"text": "b", "n": None, "title": None, "meta": None}])
    dataset = step(DocumentDataset.read_json(tmp_path / "in", files_per_partition=1))
    dataset.to_json(tmp_path / "direct")
    dataset.persist().to_json(tmp_path / "framed")
    direct, framed = (list(map(read_records, files_in(tmp_path / name))) for name in ("direct", "framed"))
    assert direct == framed


@pytest.mark.parametrize("later", [{"n": [2.0]}, {"other": ["x"]}])
def test_tables_give_the_same_lines_with_frames_and_without(tmp_path, later):
    (tmp_path / "in").mkdir()
    pq.write_table(pa.table({"text": ["a", "bc"], "n": [1.5, None]}), tmp_path / "in/a.parquet")
    pq.write_table(pa.table({"text": ["de"], **later}), tmp_path / "in/b.parquet")
    chain = Sequential([Score(len, "size"), Filter(lambda size: size > 1, "size"), Modify(str.upper)])
    dataset = chain(DocumentDataset.read_parquet(tmp_path / "in"))
    assert (as_json_lines(dataset.df) is not None) == ("n" in later)
    dataset.to_json(tmp_path / "direct")
    dataset.persist().to_json(tmp_path / "frames")
    direct, frames = ((tmp_path / name / "part-00000.jsonl").read_text() for name in ("direct", "frames"))
    assert direct == frames and direct.startswith('{"text":"BC","n":null,')
