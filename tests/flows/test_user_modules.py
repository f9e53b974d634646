import pandas as pd
import pytest

from curator_core import Filter, Modify, Module, Score, Sequential
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.filters import WordCountFilter
from tests.support import write_jsonl


class Call(Module):
    def __init__(self, function):
        super().__init__(input_backend="pandas")
        self.function = function

    def call(self, dataset):
        return DocumentDataset(self.function(dataset.df))


class CPUModule(Module):
    def __init__(self):
        super().__init__(input_backend="pandas")

    def call(self, dataset):
        dataset.df["cpu_lengths"] = dataset.df["text"].str.len()
        return dataset


@pytest.fixture
def corpus(tmp_path):
    for part in range(2):
        records = [{"id": f"{part}-{n}", "text": "word " * (n + 1 + 5 * part), "lang": "ab"[n % 2]} for n in range(20)]
        write_jsonl(tmp_path / f"in/{part}.jsonl", records)
    return tmp_path / "in"


WEIGHTS = pd.DataFrame({"lang": ["a"], "weight": [2]})
LOCAL = {
    "adds a field": CPUModule(),
    "filters": Call(lambda df: df[df.text.str.len() > 40]),
    "rewrites": Call(lambda df: df.assign(text=df.text.str.upper())),
    "selects": Call(lambda df: df[["id", "text"]]),
    "renames": Call(lambda df: df.rename(columns={"lang": "language"})),
    "resets the index": Call(lambda df: df[df.lang == "a"].reset_index(drop=True)),
    "joins a table": Call(lambda df: df.merge(WEIGHTS, on="lang")),
    "maps partitions": Call(lambda df: df.map_partitions(lambda part: part[part.lang == "b"])),
    "wraps a filter": Call(lambda df: WordCountFilter(min_words=9)(DocumentDataset(df)).df),
    "adapters": Sequential(
        [Score(len, "size"), Filter(lambda size: size > 30, "size"), Modify(str.title), CPUModule()]
    ),
}


@pytest.mark.parametrize("name", LOCAL)
def test_flow_gives_the_rows_of_the_library(run, corpus, name):
    expected = LOCAL[name](DocumentDataset.read_json(corpus)).to_pandas().to_dict("records")
    output = run(LOCAL[name], corpus)
    assert output.kept == expected
    assert output.summary["rejected"] == 40 - len(expected)


ACROSS_ROWS = {
    "mean": lambda df: df[df.text.str.len() > df.text.str.len().mean()],
    "computed mean": lambda df: df[df.text.str.len() > df.text.str.len().mean().compute()],
    "length": lambda df: df.assign(total=len(df)),
    "mean in a partition": lambda df: df.map_partitions(lambda p: p[p.text.str.len() > p.text.str.len().mean()]),
    "duplicates": lambda df: df.drop_duplicates("text"),
    "running sum": lambda df: df.assign(total=df.text.str.len().cumsum()),
    "largest": lambda df: df.assign(size=df.text.str.len()).nlargest(3, "size"),
    "sort": lambda df: df.sort_values("text"),
    "new rows": lambda df: df.assign(text=df.text.str.split()).explode("text"),
}


@pytest.mark.parametrize("name", ACROSS_ROWS)
def test_module_that_looks_across_rows_is_refused_before_any_work(run, corpus, tmp_path, name):
    with pytest.raises(UsageError, match="Call can't run shard by shard"):
        run([WordCountFilter(min_words=1000), Call(ACROSS_ROWS[name])], corpus, tmp_path / "out")
    assert not (tmp_path / "out/kept").exists()


def test_module_that_reads_a_missing_field_is_refused(run, corpus):
    with pytest.raises(UsageError, match=r"Call can't run on this input.*url"):
        run(Call(lambda df: df[df["url"] != ""]), corpus)


def test_exception_names_the_step_and_document_and_fails_one_shard(run, corpus):
    def fragile(text):
        return 1 / (len(text) - 120)

    output = run(Score(fragile, "score"), corpus)
    assert output.summary["shards"] == {"done": 1, "reused": 0, "failed": 1}
    assert output.causes == [
        "Score failed on document '1-18' (1.jsonl, record 19): ZeroDivisionError: division by zero"
    ]
