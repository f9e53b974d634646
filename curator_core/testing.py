"""The checks that every step passes. Run them on your own: `check_step(MyFilter())`."""

import pickle
from collections.abc import Sequence
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd

from curator_core.data.batch import Batch
from curator_core.data.frames import to_frame
from curator_core.data.records import FrameRecords
from curator_core.data.trail import score_column
from curator_core.datasets import DocumentDataset
from curator_core.modules.base import BatchStep
from curator_core.modules.corpus_step import CorpusStep

_PROSE = "The river rose in the night, and by morning it had covered the road to the mill.\n"
AWKWARD_TEXTS = (
    "",
    " ",
    "\n\n\n",
    "a",
    "...",
    "\0",
    "one\u2028two\x85three\xa0four\r\nfive",
    "\ufeff\ufffd\U0010ffff",
    "河水在夜里上涨，到了早晨已经淹没了通往磨坊的路。" * 8,
    "Ça déborde 😀 – write to someone@example.com or see https://example.com/a?b=c.",
    "".join(_PROSE.replace("mill", f"mill number {number}") for number in range(12)),
    _PROSE * 20,
)
_REPEATED_UNITS = ("a", "a-", "a ", "a.", "\n", "1 ", "a\n\n", "丏", "http://", "@a")


def check_step(step: BatchStep, texts: Sequence[str] = AWKWARD_TEXTS, **fields: Any) -> None:
    """Raise AssertionError unless the step keeps the contract. `fields` gives every document other fields."""
    step.check()
    frame = pd.DataFrame({"id": [f"doc-{n}" for n in range(len(texts))], "text": list(texts), **fields})
    untouched = frame.copy()
    whole, trail = _process(step, frame)
    _same(frame, untouched, "changed its input")

    undeclared = trail.scores.keys() - {score_column(step.name, rule) for rule in step.limits()}
    assert not undeclared, f"{step.name} gave scores that `limits` does not declare: {undeclared}"
    promised = {*frame.columns, *(field or "text" for field in step.adds())} - set(step.removes())
    assert not len(whole) or set(whole.columns) == promised, f"{step.name} wrote other fields than it declares"
    rejected = sum(len(rejection.rows) for rejection in trail.rejections)
    assert len(whole) + rejected == len(frame), f"{step.name} lost documents without rejecting them"

    if not isinstance(step, CorpusStep):
        alone = [_process(step, frame.iloc[[row]]) for row in range(len(frame))]
        _same(pd.concat([kept for kept, _ in alone]), whole, "treats a document differently among others")
        for column, scores in trail.scores.items():
            separate = [part.scores.get(column, [np.nan])[0] for _, part in alone]
            np.testing.assert_allclose(separate, scores, err_msg=f"{step.name} scores differently among others")
    _same(_process(pickle.loads(cloudpickle.dumps(step)), frame)[0], whole, "is not the same on a worker")
    _same(step(DocumentDataset.from_pandas(frame, npartitions=3)).to_pandas(), whole, "differs in the library")
    assert not len(step(DocumentDataset.from_pandas(frame.iloc[:0])).to_pandas()), f"{step.name} made rows of none"


def check_long_texts(step: BatchStep, size: int = 300_000, **fields: Any) -> None:
    """Run the step on long repetitive texts. One that takes quadratic time does not come back from this."""
    texts = [unit * (size // len(unit)) for unit in _REPEATED_UNITS]
    _process(step, pd.DataFrame({"text": texts, **fields}))


def _process(step: BatchStep, frame: pd.DataFrame) -> tuple[pd.DataFrame, Any]:
    batch = Batch(FrameRecords(frame))
    batch.trail.step = step.name
    step.process(batch)
    return to_frame(batch), batch.trail


def _same(result: pd.DataFrame, expected: pd.DataFrame, fault: str) -> None:
    if len(result) or len(expected):
        pd.testing.assert_frame_equal(result[expected.columns], expected, check_dtype=False, obj=f"The step {fault}:")
