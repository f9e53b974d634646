"""A corpus-wide step on a Dask frame. It is one lazy graph, in which the steps before it run once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import chain
from typing import Any
from uuid import uuid4

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
from dask.dataframe.dask_expr import new_collection
from dask.dataframe.dask_expr._expr import Expr
from dask.task_spec import Task, TaskRef

from curator_core.data.batch import Batch, Column
from curator_core.data.frames import cut, to_frame
from curator_core.data.records import FrameRecords
from curator_core.datasets.partitions import meta_after, steps_before
from curator_core.modules.corpus_step import CorpusStep, Verdicts, numbered
from curator_core.modules.resolve import Corpus, Mail, resolve, sort_mail

# Every share sends to every part, so their number is held down.
_FEW_SHARES, _PARTITIONS_PER_SHARE = 32, 16
_Keys = list[tuple[pa.Table, dict[str, Column], int]]
"""The keys, the notes and the length of each batch of a partition."""


def resolved(frame: dd.DataFrame, step: CorpusStep) -> dd.DataFrame:
    step.check()
    step.check_after(steps_before(frame), "text")
    return new_collection(_Resolved(frame.expr, _Setup(step, meta_after(step, frame._meta))))


class _Setup:
    def __init__(self, step: CorpusStep, meta: pd.DataFrame) -> None:
        self.step, self.meta, self._token = step, meta, uuid4().hex

    def __dask_tokenize__(self) -> str:
        return self._token


class _Resolved(Expr):
    _parameters = ["frame", "setup"]  # noqa: RUF012

    @cached_property
    def _meta(self) -> pd.DataFrame:
        return self.operand("setup").meta

    def _divisions(self) -> tuple[Any, ...]:
        return self.operand("frame").divisions

    def _layer(self) -> dict[Any, Any]:
        setup = self.operand("setup")
        graph = _Graph(setup.step, self._name)
        partitions = [TaskRef(key) for key in self.operand("frame").__dask_keys__()]
        count = min(len(partitions), max(_FEW_SHARES, len(partitions) // _PARTITIONS_PER_SHARE))
        runs = [run.tolist() for run in np.array_split(np.arange(len(partitions)), count)]
        keys = [graph.add("keys", _take_keys, setup.step, partition) for partition in partitions]
        shares = [graph.add("share", _number_keys, run[0], *(keys[index] for index in run)) for run in runs]
        corpus = Corpus(shares, np.array([run[0] for run in runs]), count)
        for run, inbox in zip(runs, resolve(setup.step, corpus, graph.exchange), strict=True):
            verdicts = graph.add("verdicts", Verdicts, setup.step, inbox)
            for index in run:
                own = graph.add("verdicts", Verdicts.of_segment, verdicts, index)
                key = (self._name, index)
                graph.tasks[key] = Task(key, _apply, setup, partitions[index], keys[index], own)
        return graph.tasks


class _Graph:
    def __init__(self, step: CorpusStep, token: str) -> None:
        self.tasks: dict[Any, Task] = {}
        self._step, self._token = step, token

    def add(self, name: str, function: Callable[..., Any], *arguments: Any) -> TaskRef:
        key = (f"{name.replace(' ', '-')}-{self._token}", len(self.tasks))
        self.tasks[key] = Task(key, function, *arguments)
        return TaskRef(key)

    def exchange(self, name: str, task: Callable[..., Mail], calls: Sequence[tuple], inboxes: int) -> list[TaskRef]:
        sent = [self.add(name, _send, task, inboxes, self._step, *call) for call in calls]
        return [
            self.add("inbox", _receive, *(self.add("letter", dict.get, mail, inbox) for mail in sent))
            for inbox in range(inboxes)
        ]


def _take_keys(step: CorpusStep, partition: pd.DataFrame) -> _Keys:
    batches = (Batch(FrameRecords(piece)) for piece in cut(partition) if len(piece))
    return [(step.keys(batch), batch.notes, len(batch)) for batch in batches]


def _number_keys(first_segment: int, *partitions: _Keys) -> list[pa.Table]:
    segments = enumerate(partitions, first_segment)
    return list(chain.from_iterable(numbered((table for table, *_ in keys), segment) for segment, keys in segments))


def _send(task: Callable[..., Mail], inboxes: int, *arguments: Any) -> dict[int, pa.Table]:
    mail = list(task(*arguments))
    return sort_mail(mail, inboxes) if mail else {}


def _receive(*letters: pa.Table | None) -> list[pa.Table]:
    return [letter for letter in letters if letter is not None]


def _apply(setup: _Setup, partition: pd.DataFrame, keys: _Keys, own: pa.Table) -> pd.DataFrame:
    verdicts, pieces, start = Verdicts(setup.step, [own]), [], 0
    # Cutting again could give other batches: a frame's size in memory changes as it is used or sent.
    for table, notes, length in keys:
        batch = Batch(FrameRecords(partition.iloc[start : start + length]))
        batch.notes, start = dict(notes), start + length
        setup.step.apply(batch, verdicts.next(len(table)))
        pieces += [to_frame(batch)] if len(batch) else []
    return pd.concat(pieces) if pieces else setup.meta
