"""Batches in a file, on their way from one stage to the next. The file holds data only: nothing is unpickled."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.batch import Batch, Column, on_host
from curator_core.data.records import TableRecords
from curator_core.data.texts import Texts
from curator_core.data.trail import Rejection, Unreadable
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import decode_column, encode_column
from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder

_ARRAY, _TEXTS, _TABLE, _SERIES, _OBJECTS = range(5)


class SpillOutput:
    def __init__(self, folder: OutputFolder, target: Location) -> None:
        self._target = target
        self._staged = folder.new_staged_file()
        self._staged.touch(0o600)
        self._file = self._staged.open("wb")

    def write(self, batch: Batch) -> None:
        self._write_frame(_state_of(batch))

    def commit(self, digest: str) -> None:
        self._write_frame(digest)
        self._file.close()
        Location(str(self._staged)).move_to(self._target)

    def discard(self) -> None:
        self._staged.unlink(missing_ok=True)
        self._file.close()

    def _write_frame(self, value: Any) -> None:
        frame = msgspec.msgpack.encode(value, enc_hook=_pack)
        self._file.write(len(frame).to_bytes(8, "little"))
        self._file.write(frame)


def read_spill(source: Location) -> Iterator[Batch | str]:
    """The batches, and at the end the digest of the input that they came from."""
    with source.open() as file:
        while size := int.from_bytes(file.read(8), "little"):
            value = msgspec.msgpack.decode(file.read(size), ext_hook=_unpack)
            yield value if isinstance(value, str) else _batch_from(value)


def _state_of(batch: Batch) -> dict[str, Any]:
    assert isinstance(batch.records, JsonRecords | TableRecords)
    return {
        "records": batch.records.lines if isinstance(batch.records, JsonRecords) else batch.records.table,
        "fields": (batch.text_field, batch.id_field, batch.file),
        "numbers": batch.numbers,
        "rows": batch.rows,
        "unreadable": batch.unreadable,
        "changes": {name: on_host(batch.values(name)) for name in batch.changes},
        "notes": {name: on_host(batch.note(name)) for name in batch.notes},
        "dropped": batch.dropped,
        "rejections": batch.trail.rejections,
        "scores": batch.trail.scores,
        "tallies": {label: dict(tally) for label, tally in batch.trail.tallies.items()},
    }


def _batch_from(state: dict[str, Any]) -> Batch:
    text_field, id_field, file = state["fields"]
    if isinstance(state["records"], Texts):
        records: Any = JsonRecords(state["records"])
    else:
        records = TableRecords(state["records"])
    unreadable = [Unreadable(**record) for record in state["unreadable"]]
    batch = Batch(records, text_field, id_field=id_field, file=file, numbers=state["numbers"], unreadable=unreadable)
    batch.rows, batch.dropped = state["rows"], set(state["dropped"])
    batch.changes = {name: Column(batch.rows, values) for name, values in state["changes"].items()}
    batch.notes = {name: Column(batch.rows, values) for name, values in state["notes"].items()}
    batch.trail.rejections = [Rejection(**rejection) for rejection in state["rejections"]]
    batch.trail.scores = state["scores"]
    batch.trail.tallies.update({label: Counter(tally) for label, tally in state["tallies"].items()})
    return batch


def _pack(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        code, table = _ARRAY, pa.table({"": value})
    elif isinstance(value, Texts):
        code, table = _TEXTS, pa.table({"": value.to_arrow()})
    elif isinstance(value, pa.Table):
        code, table = _TABLE, value
    elif pd.api.types.is_object_dtype(value.dtype):
        code, table = _OBJECTS, pa.table({"": encode_column(value).to_arrow()})
    else:
        code, table = _SERIES, pa.Table.from_pandas(value.to_frame("values"), preserve_index=False)
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    return msgspec.msgpack.Ext(code, memoryview(sink.getvalue()))


def _unpack(code: int, content: memoryview) -> Any:
    # A copy, since Arrow needs its buffers aligned and the frame gives no such promise.
    table = pa.ipc.open_stream(bytes(content)).read_all()
    if code == _ARRAY:
        return table[0].to_numpy().copy()
    if code == _TEXTS:
        return Texts.of(table[0])
    if code == _OBJECTS:
        return decode_column(Texts.of(table[0]), object)
    return table if code == _TABLE else table.to_pandas()["values"]
