"""A ledger row for every record of a batch."""

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch, position_ids
from curator_core.data.texts import Texts
from curator_core.data.trail import score_column
from curator_core.recipe.model import Recipe

_FATES = pa.array(["kept", "rejected", "quarantined"])


def ledger_schema(recipe: Recipe) -> pa.Schema:
    scores = [score_column(step.label, rule) for step in recipe.steps for rule in step.module.limits()]
    return pa.schema(
        [
            ("file", pa.string()),
            ("record", pa.int64()),
            ("id", pa.string()),
            ("fate", pa.string()),
            ("step", pa.string()),
            ("rule", pa.string()),
            ("bytes", pa.int64()),
            ("bytes_kept", pa.int64()),
            ("duplicate_of", pa.string()),
            ("similarity", pa.float64()),
            *((name, pa.float64()) for name in scores),
        ]
    )


def ledger_rows(batch: Batch, schema: pa.Schema) -> pa.Table:
    readable, rejections = len(batch.records), batch.trail.rejections
    total = readable + len(batch.unreadable)
    numbers = np.append(batch.numbers, np.array([record.number for record in batch.unreadable], np.int64))
    ids = batch.record_ids().to_arrow()
    if batch.unreadable:
        ids = pa.concat_arrays([ids, position_ids(batch.file, numbers[readable:]).to_arrow()])

    # Each row points at its decision: kept, one of the rejections, or one of the unreadable records.
    decisions = np.zeros(total, np.int64)
    decisions[readable:] = np.arange(total - readable) + len(rejections) + 1
    similarity = np.full(total, np.nan)
    survivors = Texts.of(pa.nulls(total))
    for index, rejection in enumerate(rejections, 1):
        decisions[rejection.rows] = index
        if rejection.duplicate_of is not None:
            survivors = survivors.replace(rejection.rows, rejection.duplicate_of)
        if rejection.similarity is not None:
            similarity[rejection.rows] = rejection.similarity
    steps = [None, *(rejection.step for rejection in rejections), *(None for _ in batch.unreadable)]
    rules = [None, *(rejection.rule for rejection in rejections), *(record.cause for record in batch.unreadable)]

    bytes_kept = np.zeros(total, np.int64)
    if batch.text_field not in batch.dropped:
        bytes_kept[batch.rows] = batch.text_sizes()

    def padded(values: np.ndarray, kind: pa.DataType) -> pa.Array:
        column = pa.array(values, kind, from_pandas=True)
        return pa.concat_arrays([column, pa.nulls(total - readable, kind)]) if batch.unreadable else column

    columns = {
        "file": pa.repeat(batch.file, total),
        "record": numbers,
        "id": ids.cast(pa.string()),
        "fate": _FATES.take((decisions > 0).astype(np.int8) + (decisions > len(rejections))),
        "step": pa.array(steps, pa.string()).take(decisions),
        "rule": pa.array(rules, pa.string()).take(decisions),
        "bytes": padded(batch.bytes_read, pa.int64()),
        "bytes_kept": pa.array(bytes_kept, mask=decisions > 0),
        "duplicate_of": survivors.to_arrow().cast(pa.string()),
        "similarity": pa.array(similarity, from_pandas=True),
    }
    for name in schema.names[len(columns) :]:
        scores = batch.trail.scores.get(name)
        columns[name] = pa.nulls(total, pa.float64()) if scores is None else padded(scores, pa.float64())
    table = pa.table(columns, schema=schema)
    return table.take(np.argsort(numbers, kind="stable")) if batch.unreadable else table
