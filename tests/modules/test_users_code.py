"""Users' functions and classes as they are really written, through the library and the flow."""

import json
import pickle

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Filter, Modify, Module, Score, Sequential, batched
from curator_core.data.texts import Texts
from curator_core.datasets import DocumentDataset
from curator_core.filters import DocumentFilter, WordCountFilter
from curator_core.modifiers import PiiRedactor, TextsModifier
from tests.support import files_in, read_records, write_jsonl


class Shout(TextsModifier):
    def rewrite(self, texts):
        loud = Texts.of([text.upper() for text in texts.to_list()])
        return Texts(*loud.arrays, texts.nulls)


class Call(Module):
    def __init__(self, change):
        super().__init__()
        self.change = change

    def call(self, dataset):
        return DocumentDataset(self.change(dataset.df))


@pytest.fixture(params=["library", "frames", "flow"])
def curated(request, tmp_path):
    def through(modules, records):
        path = write_jsonl(tmp_path / "in.jsonl", records)
        if request.param == "flow":
            output = request.getfixturevalue("run")(modules, path)
            assert not output.causes
            return output.kept
        dataset = Sequential(modules)(DocumentDataset.read_json(path))
        (dataset.persist() if request.param == "frames" else dataset).to_json(tmp_path / "out")
        return [record for file in files_in(tmp_path / "out") for record in read_records(file)]

    return through


def test_modifier_adds_no_field_where_there_is_none(curated):
    others = [{"text": "b"}, {"text": "c", "title": None}]
    kept = curated([Shout(text_field="title"), Shout(text_field="title")], [{"text": "a", "title": "x"}, *others])
    assert kept == [{"text": "a", "title": "X"}, *others]


def test_modifier_leaves_what_is_not_text(curated):
    records, shout = [{"text": "a", "title": title} for title in ("x", 1984, ["x"])], Shout(text_field="title")
    assert [record["title"] for record in curated([shout, shout], records)] == ["X", 1984, ["x"]]
    strings_only = Modify(lambda title: title if isinstance(title, str) else None, "title")
    assert [record["title"] for record in curated([strings_only, shout], records)] == ["X", None, None]


@pytest.mark.parametrize("before", [[], [Shout(text_field="to")]])
def test_redactor_reaches_into_lists_and_objects(curated, before):
    def records(address):
        return [{"text": "a"}, *({"text": "a", "to": to} for to in (address, [address, 1], {"cc": address}, 7, None))]

    assert curated([*before, PiiRedactor(text_field="to")], records("ann@example.com")) == records("[EMAIL]")


def test_modifier_of_a_nested_field_leaves_records_without_it(curated):
    others = [{"text": "b"}, {"text": "c", "meta": "none"}, {"text": "d", "meta": {}}]
    kept = curated([Shout(text_field="meta.t")], [{"text": "a", "meta": {"t": "x"}}, *others])
    assert kept == [{"text": "a", "meta": {"t": "X"}}, *others]


def test_parquet_output_keeps_what_a_modifier_could_not_read(run, tmp_path):
    path = write_jsonl(tmp_path / "in.jsonl", [{"text": "a", "title": "x"}, {"text": "b", "title": 1984}])
    kept = run([Shout(text_field="title")], path, format="parquet").kept
    assert [(row["title"], json.loads(row["other_fields"])) for row in kept] == [("X", {}), (None, {"title": 1984})]


def test_steps_on_an_object_and_on_its_members_see_each_other(curated):
    modules = [
        Shout(text_field="meta.t"),
        Modify(lambda meta: {"t": meta["t"] + " b"}, "meta"),
        Score(WordCountFilter(), "words", "meta.t"),
    ]
    assert curated(modules, [{"text": "", "meta": {"t": "a"}}]) == [{"text": "", "meta": {"t": "A b"}, "words": 2}]


def test_object_that_a_module_changes_in_place(curated):
    def scrub(meta):
        meta.pop("email", None)
        return meta

    module = Call(lambda df: df.assign(meta=df["meta"].map(scrub, meta=("meta", object))))
    assert curated([module], [{"text": "a", "meta": {"email": "x", "n": 1}}]) == [{"text": "a", "meta": {"n": 1}}]


def test_missing_value_inside_a_new_object_is_null(curated):
    kept = curated([Score(lambda url: {"url": url}, "meta", "url")], [{"text": "a", "url": "x"}, {"text": "b"}])
    assert [record["meta"] for record in kept] == [{"url": "x"}, {"url": None}]


def test_partition_function_that_resets_the_index(curated):
    def long_only(frame):
        return frame[frame["text"].str.len() > 1].reset_index(drop=True)

    module = Call(lambda df: df.map_partitions(long_only, meta=df._meta))
    assert curated([module], ["a", "bb", "c", "dd"]) == [{"id": "in-1", "text": "bb"}, {"id": "in-3", "text": "dd"}]


def test_field_added_to_an_empty_record(curated):
    modules = [Score(lambda body: body if isinstance(body, str) else "", "text", "body")]
    assert curated(modules, [{"body": "a"}, {}]) == [{"body": "a", "text": "a"}, {"text": ""}]


def test_sequential_takes_functions_of_a_dataset(curated):
    def long_only(dataset):
        return WordCountFilter(2)(dataset)

    assert [record["text"] for record in curated([long_only, Shout()], ["a", "b c"])] == ["B C"]


def test_assigned_field_is_a_parquet_column_in_every_file(run, tmp_path):
    for name, title in ("a", "clean"), ("b", " padded "):
        write_jsonl(tmp_path / f"in/{name}.jsonl", [{"text": "t", "title": title}])
    output = run([Call(lambda df: df.assign(title=df["title"].str.strip()))], tmp_path / "in", format="parquet")
    assert [row["title"] for row in output.kept] == ["clean", "padded"]


@pytest.mark.parametrize(
    ("ids", "labels"),
    [(pa.array([2**60 + 1, None]), [str(2**60 + 1), "in.parquet:2"]), (pa.array([b"\xff\x01", b"ab"]), ["ff01", "ab"])],
)
def test_parquet_ids_in_the_ledger(run, tmp_path, ids, labels):
    pq.write_table(pa.table({"id": ids, "text": ["a", "b"]}), tmp_path / "in.parquet")
    output = run([WordCountFilter(1)], tmp_path / "in.parquet", format="parquet")
    assert not output.causes
    assert output.ledger["id"].tolist() == labels


def test_score_inside_a_null_struct_is_written(run, tmp_path):
    pq.write_table(pa.table({"text": ["a", "bc"], "meta": [{"n": 1}, None]}), tmp_path / "in.parquet")
    kept = run([Score(len, "meta.size")], tmp_path / "in.parquet", format="parquet").kept
    assert [row["meta"] for row in kept] == [{"n": 1, "size": 1}, {"n": None, "size": 2}]


def test_parquet_column_widens_to_hold_later_values(run, tmp_path, monkeypatch):
    monkeypatch.setattr("curator_core.io.lines.MAX_BATCH_RECORDS", 1)
    typed = {"number": [0, 0.5, 2], "late": [None, None, "x"], "both": [None, 1, 0.5], "list": [[], ["a"], None]}
    mixed = {"flag": [True, 5, False], "word": ["x", 5, "5"], "hash": [2**60 + 1, 1, 0.5], "small": [0.5, 1, 2**60 + 1]}
    steps = [Score(lambda text, values=values: values[int(text)], name) for name, values in (typed | mixed).items()]
    output = run(steps, write_jsonl(tmp_path / "in.jsonl", list("012")), format="parquet")
    assert output.texts == list("012")
    assert {name: [row[name] for row in output.kept] for name in typed} == typed
    assert {name: [json.loads(row[name]) for row in output.kept] for name in mixed} == mixed


@pytest.mark.parametrize("other", [None, 0.5])
def test_large_integer_from_a_function_is_not_rounded(tmp_path, other):
    dataset = DocumentDataset.read_json(write_jsonl(tmp_path / "in.jsonl", ["a", "b"]))
    Score(lambda text: 2**62 + 1 if text == "a" else other, "hash")(dataset).to_json(tmp_path / "out")
    assert [row["hash"] for row in read_records(tmp_path / "out/part-00000.jsonl")] == [2**62 + 1, other]


def test_sequential_from_a_generator_can_be_pickled():
    assert len(pickle.loads(pickle.dumps(Sequential(WordCountFilter(n) for n in (1, 2)))).modules) == 2


def test_mistakes_are_named():
    class Forgetful(Module):
        def call(self, dataset):
            dataset.df["n"] = 1

    frame = pd.DataFrame({"text": ["a", "b"], "n": [1, 5]})
    dataset = DocumentDataset.from_pandas(frame)
    with pytest.raises(ValueError, match="gave 1 values for 2 documents"):
        Filter(batched(lambda n: n[n > 3]), "n")(dataset).to_pandas()
    with pytest.raises(ValueError, match=r"Forgetful\.call must return a DocumentDataset"):
        Forgetful()(dataset)
    for mistake in DocumentDataset, WordCountFilter():
        with pytest.raises(TypeError, match="from_pandas"):
            mistake(frame)
    with pytest.raises(TypeError, match="instances"):
        Sequential([WordCountFilter])


class Forgetful(DocumentFilter):
    def score_document(self, text):
        return len(text)

    def keep_document(self, score):
        score > 0  # noqa: B015


@pytest.mark.parametrize("step", [Forgetful(), Modify(lambda text: None)])
def test_forgotten_return_fails_rather_than_wipe_the_corpus(run, tmp_path, step):
    path = write_jsonl(tmp_path / "a.jsonl", ["some text"])
    assert "returned None" in run(step, path).causes[0]
    with pytest.raises(ValueError, match="returned None"):
        step(DocumentDataset.read_json(path)).to_pandas()


class HidesNames(PiiRedactor):
    def modify_document(self, text):
        return super().modify_document(text).replace("Ada", "[NAME]")


class HidesNamesInColumns(PiiRedactor):
    def rewrite(self, texts):
        return Texts.of([text.replace("Ada", "[NAME]") for text in super().rewrite(texts).to_list()])


@pytest.mark.parametrize("redactor", [HidesNames, HidesNamesInColumns])
def test_what_a_subclass_of_the_redactor_hides_is_hidden(redactor):
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["Ada: ada@gmail.com"]}))
    assert redactor()(dataset).to_pandas()["text"].tolist() == ["[NAME]: [EMAIL]"]
