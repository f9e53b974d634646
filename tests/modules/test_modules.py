import importlib.util
import subprocess
import sys

import pandas as pd
import pytest
from dask.dataframe.utils import assert_eq

from curator_core import BackendError, Filter, Modify, Module, Score, ScoreFilter, Sequential, ToBackend, batched
from curator_core.datasets import DocumentDataset
from curator_core.filters import DocumentFilter, WordCountFilter
from curator_core.modifiers import DocumentModifier


class Recorder(Module):
    def __init__(self, backend):
        super().__init__(input_backend=backend)
        self.calls = 0

    def call(self, dataset):
        self.calls += 1
        dataset.df["size"] = dataset.df["text"].str.len()
        return dataset


class LetterFilter(DocumentFilter):
    def __init__(self, least=2):
        super().__init__()
        self.least = least

    def score_document(self, text):
        return text.count("a")

    def keep_document(self, score):
        return score >= self.least


class BatchedLetterFilter(LetterFilter):
    @batched
    def score_document(self, text):
        return text.str.count("a").sort_values()

    @batched
    def keep_document(self, scores):
        return scores >= self.least


class Shout(DocumentModifier):
    def modify_document(self, text):
        return text.upper()


@pytest.fixture
def dataset():
    frame = pd.DataFrame({"text": ["aaa b", "b", "aa", "a"], "title": list("wxya")}, index=[7, 7, 9, 20])
    return DocumentDataset.from_pandas(frame, npartitions=2)


def test_mismatch_names_the_module_both_backends_and_the_remedy(dataset):
    with pytest.raises(BackendError, match=r'Recorder requires the cudf backend.*on pandas.*ToBackend\("cudf"\)'):
        Recorder("cudf")(dataset)
    assert issubclass(BackendError, ValueError)


def test_sequential_checks_the_whole_chain_first(dataset):
    first = Recorder("any")
    with pytest.raises(BackendError, match=r'ToBackend\("pandas"\)'):
        Sequential([first, Sequential([ToBackend("cudf"), Recorder("cudf")]), WordCountFilter()])(dataset)
    assert first.calls == 0


def test_unknown_backends_are_refused():
    with pytest.raises(ValueError, match="polars"):
        Recorder("polars")
    with pytest.raises(ValueError, match="any"):
        ToBackend("any")


@pytest.mark.skipif(importlib.util.find_spec("dask_cudf") is not None, reason="cuDF is installed")
def test_missing_cudf_says_how_to_install_it(dataset):
    with pytest.raises(BackendError, match=r"pip install.*cuda12"):
        ToBackend("cudf")(dataset)


def test_module_leaves_its_input_alone(dataset):
    assert Sequential([ToBackend("pandas"), Recorder("pandas")])(dataset).to_pandas()["size"].tolist() == [5, 1, 2, 1]
    assert "size" not in dataset.df.columns


@pytest.mark.parametrize("kind", [LetterFilter, BatchedLetterFilter])
def test_filters_and_adapters_keep_the_index(dataset, kind):
    expected = dataset.to_pandas().assign(n=[3, 0, 2, 1]).iloc[[0, 2]]
    for module in (
        ScoreFilter(kind(), score_field="n"),
        Sequential([Score(kind(), "n"), Filter(kind(), "n")]),
        Sequential([Score(kind().score_document, "n", score_type=int), kind()]),
    ):
        pd.testing.assert_frame_equal(module(dataset).to_pandas(), expected)
        assert_eq(module(dataset).df.n, expected.n)
    assert ScoreFilter(kind(), invert=True)(dataset).to_pandas().text.tolist() == ["b", "a"]
    assert ScoreFilter(kind(1), text_field="title")(dataset).to_pandas().text.tolist() == ["a"]


def test_modifiers(dataset):
    result = Sequential([Shout(), Modify(Shout(), "title"), Modify(lambda text: text[:2])])(dataset).to_pandas()
    assert (result.text.tolist(), result.title.tolist()) == (["AA", "B", "AA", "A"], list("WXYA"))


def test_score_may_be_a_list(dataset):
    assert Score(str.split, "words")(dataset).to_pandas().words.tolist() == [["aaa", "b"], ["b"], ["aa"], ["a"]]


def test_subclass_of_a_built_in_filter_is_obeyed(dataset):
    class Doubled(WordCountFilter):
        def score_document(self, text):
            return 2 * super().score_document(text)

    assert Doubled(min_words=3)(dataset).to_pandas().text.tolist() == ["aaa b"]


def test_missing_field_is_refused_before_computing(dataset):
    with pytest.raises(ValueError, match="Did you mean 'title'"):
        WordCountFilter(text_field="titel")(dataset)


def test_importing_needs_nothing_heavy_and_changes_no_setting():
    script = """
import copy, os, sys, dask, dask.dataframe, distributed, pandas
before = copy.deepcopy(dask.config.config), dict(os.environ)
from curator_core import *
import curator_core.datasets, curator_core.filters, curator_core.modifiers
assert before == (dask.config.config, dict(os.environ))
assert not {"prefect", "torch", "cudf", "cupy", "nemo_curator"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)
