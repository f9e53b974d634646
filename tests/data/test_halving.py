import numpy as np
import pandas as pd
import pytest

from curator_core.data.batch import Batch
from curator_core.data.frames import to_frame
from curator_core.data.halving import apply_in_pieces
from curator_core.data.records import FrameRecords


def outcome(room):
    def step(batch):
        count = len(batch)
        numbers = batch.series("number").to_numpy()
        batch.score(numbers / 2)
        batch.tally("seen", count)
        batch.reject(numbers % 5 < 2)
        batch.set("text", batch.series("text").str.upper())
        batch.set_note("bytes", batch.texts().len_bytes)
        batch.drop("spare")
        if count > room:
            raise MemoryError

    batch = Batch(FrameRecords(pd.DataFrame({"text": list("abcdéfghij"), "number": range(10), "spare": 0})))
    batch.reject(np.arange(10) == 3)
    batch.trail.step = "Step"
    apply_in_pieces(step, batch)
    rejected = [(row, rejection.step) for rejection in batch.trail.rejections for row in rejection.rows]
    scores = np.nan_to_num(batch.trail.scores["score_Step"], nan=-1).tolist()
    return to_frame(batch).to_dict(), batch.note("bytes").tolist(), rejected, scores, batch.trail.tallies


@pytest.mark.parametrize("room", [1, 2, 5, 9])
def test_pieces_give_what_the_whole_batch_would(room):
    assert outcome(room) == (
        {"text": {2: "C", 4: "É", 7: "H", 8: "I", 9: "J"}, "number": {number: number for number in (2, 4, 7, 8, 9)}},
        [1, 2, 1, 1, 1],
        [(3, ""), (0, "Step"), (1, "Step"), (5, "Step"), (6, "Step")],
        [0, 0.5, 1, -1, 2, 2.5, 3, 3.5, 4, 4.5],
        {"Step": {"seen": 9}},
    )


def test_one_document_that_does_not_fit_raises():
    with pytest.raises(MemoryError):
        outcome(0)
