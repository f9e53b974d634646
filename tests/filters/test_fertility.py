import pickle

import numpy as np
import pandas as pd
import pytest

from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.filters import TokenizerFertilityFilter
from tests.piece_models import DEMO, DEMO_TEXTS, assembled, library_ids, trained

MODEL = str(DEMO / "tokenizer.model")


def library_scores(texts):
    return [len(text) / len(ids) if ids else -1 for text, ids in zip(texts, library_ids(MODEL, texts), strict=True)]


def test_the_score_is_characters_per_token_and_minus_one_without_tokens():
    step = TokenizerFertilityFilter(MODEL)
    assert step.score_document(pd.Series(DEMO_TEXTS)).tolist() == library_scores(DEMO_TEXTS)
    assert step.score_document(pd.Series(["", " \n", None, "\x01"])).tolist() == [-1] * 4
    assert step.score_document(pd.Series([], dtype="str")).tolist() == []


def test_a_score_equal_to_the_threshold_is_kept():
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": DEMO_TEXTS[:1]}))
    [score] = library_scores(DEMO_TEXTS[:1])
    assert len(TokenizerFertilityFilter(MODEL, score)(dataset).to_pandas()) == 1
    assert len(TokenizerFertilityFilter(MODEL, np.nextafter(score, 9))(dataset).to_pandas()) == 0


def test_a_missing_or_invalid_model_is_refused(tmp_path):
    with pytest.raises(ValueError, match="needs path_to_tokenizer"):
        TokenizerFertilityFilter()
    with pytest.raises(UsageError, match="There is no file"):
        TokenizerFertilityFilter(str(tmp_path / "absent.model")).check()
    with pytest.raises(UsageError, match="is not a SentencePiece model"):
        TokenizerFertilityFilter(str(tmp_path)).check()
    whole = trained(tmp_path / "whole.model").read_bytes()
    for number, content in enumerate([b"", b'{"model": {}}', whole[:100_000], *(whole[:n] for n in range(5000, 5030))]):
        (tmp_path / f"{number}.model").write_bytes(content)
        with pytest.raises(UsageError, match="is not a SentencePiece model"):
            TokenizerFertilityFilter(str(tmp_path / f"{number}.model")).check()


def test_a_model_that_changed_on_disk_is_loaded_again(tmp_path):
    step = TokenizerFertilityFilter(str(assembled(tmp_path / "m.model", {"▁": -1, "a": -1, "▁aaa": -9})))
    assert step.score_document("aaa") == 3 / 4
    assembled(tmp_path / "m.model", {"▁": -1, "a": -1, "▁aaa": -2, "b": -1})
    assert step.score_document("aaa") == 3


def test_the_model_is_not_pickled_with_the_step():
    step = TokenizerFertilityFilter(MODEL)
    step.score_document("text")
    assert len(pickle.dumps(step)) < 1000


def test_the_demo_loses_a_visible_share_to_each_filter(run):
    output = run("main", DEMO / "sample.jsonl", overrides=[f"TokenizerFertilityFilter.path_to_tokenizer={MODEL}"])
    long_enough = [text for text in DEMO_TEXTS if len(text.split()) >= 50]
    assert output.texts == [text for text in long_enough if library_scores([text])[0] >= 2.5]
    assert output.summary["rejected_by"] == {"WordCountFilter": 12, "TokenizerFertilityFilter": 11}
