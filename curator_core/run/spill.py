"""Batches in a file, on their way from one stage to the next. The file holds data only: nothing is unpickled.

A frame is a MessagePack header followed by the buffers that it refers to, which are written and read without copies.
"""

from collections import Counter
from collections.abc import Iterator
from typing import IO, Any

import msgspec
import numpy as np
import pandas as pd
import pyarrow as pa
import xxhash

from curator_core.data.batch import Batch, Column, on_host
from curator_core.data.records import Records, TableRecords
from curator_core.data.texts import Texts
from curator_core.data.trail import Rejection, Unreadable
from curator_core.errors import InputError
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import decode_column, encode_column
from curator_core.io.storage import Location
from curator_core.run.barrier import Barrier, Keys, Receipt
from curator_core.run.folder import OutputFolder

_ARRAY, _TEXTS, _TABLE, _SERIES, _OBJECTS, _NUMBERS = range(6)
_ONLY_IN_ARROW = ("bytes", "date", "time")
"""Kinds of Python object that JSON would turn into strings."""


class SpillOutput:
    _may_point_at_input = False

    def __init__(self, folder: OutputFolder, target: Location) -> None:
        self._target = target
        self._staged = folder.new_staged_file()
        self._staged.touch(0o600)
        self._file = self._staged.open("wb")
        self._size = 0

    def write(self, batch: Batch, key_count: int = 0) -> None:
        self._write_frame(_state_of(batch, self._may_point_at_input) | {"key_count": key_count})

    def commit(self, digest: str) -> None:
        self._write_frame(digest)
        self._size = self._file.tell()
        self._file.close()
        Location(str(self._staged)).move_to(self._target)

    def discard(self) -> None:
        self._staged.unlink(missing_ok=True)
        self._file.raw.close()

    def _write_frame(self, value: Any) -> None:
        packer = _Packer()
        header = packer.encode(value)
        self._file.write(len(header).to_bytes(8, "little"))
        self._file.write(header)
        for buffer in packer.buffers:
            self._file.write(buffer)


class BarrierOutput(SpillOutput):
    """A shard's batches and their keys, which outlast the run."""

    # The whole corpus waits at a barrier, and reading a plain file again costs less than copying it.
    _may_point_at_input = True

    def __init__(self, barrier: Barrier, shard: str) -> None:
        super().__init__(barrier.folder, barrier.spill(shard))
        self._barrier, self._shard = barrier, shard
        self._staged_keys = barrier.folder.new_staged_file()
        self._hasher = xxhash.xxh3_128()
        self._count = 0

    def write_with_keys(self, batch: Batch, keys: pa.Table | None) -> None:
        self.write(batch, 0 if keys is None else len(keys))
        if keys is not None and len(keys):
            # An Arrow stream is a schema and then its batches.
            pieces = [] if self._count else [keys.schema.serialize()]
            with self._staged_keys.open("ab") as file:
                for piece in [*pieces, *(part.serialize() for part in keys.to_batches())]:
                    self._hasher.update(piece)
                    file.write(piece)
            self._count += len(keys)

    def commit(self, digest: str) -> None:
        keys = Keys(self._hasher.hexdigest(), self._count, self._staged_keys.stat().st_size if self._count else 0)
        if self._count:
            Location(str(self._staged_keys)).move_to(self._barrier.keys(self._shard, keys))
        self._barrier.waiting.make_folder(private=True)
        super().commit(digest)
        self._barrier.folder.write_json(self._barrier.receipt(self._shard), Receipt(keys, self._size))

    def discard(self) -> None:
        self._staged_keys.unlink(missing_ok=True)
        super().discard()


def read_spill(source: Location, input: Location) -> Iterator[tuple[Batch, int] | str]:
    """The batches, each with the number of keys that it gave, and at the end the digest of their input."""
    with source.open() as file:
        while True:
            value = _decode(file, _read_exactly(file, int.from_bytes(_read_exactly(file, 8), "little")))
            if isinstance(value, str):
                yield value
                return
            yield _batch_from(value, input), value["key_count"]


def _state_of(batch: Batch, may_point_at_input: bool) -> dict[str, Any]:
    return {
        **_state_of_records(batch, may_point_at_input),
        "bytes_read": batch.bytes_read,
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


def _state_of_records(batch: Batch, may_point_at_input: bool) -> dict[str, Any]:
    records = batch.records
    if isinstance(records, TableRecords):
        return {"table": _without_replaced(records.table, batch)}
    assert isinstance(records, JsonRecords)
    state, lines = {"ids": records.spellings(batch.id_field)}, records.lines
    if not may_point_at_input or records.origin is None or not len(lines):
        return state | {"lines": lines}
    first, last = int(lines.starts[0]), int(lines.ends[-1])
    digest = xxhash.xxh3_64_hexdigest(lines.data[first:last].data)
    return state | {"in_input": (records.origin + first, digest, lines.starts - first, lines.ends - first)}


def _without_replaced(table: pa.Table, batch: Batch) -> pa.Table:
    """A crawl's HTML is many times the size of the text that took its place."""
    for index, field in enumerate(table.schema):
        holds_ids = field.name in (batch.id_field, batch.id_field.partition(".")[0])
        if (field.name in batch.changes or field.name in batch.dropped) and not holds_ids:
            table = table.set_column(index, field, pa.nulls(len(table), field.type))
    return table


def _records_from(state: dict[str, Any], text_field: str, id_field: str, input: Location) -> Records:
    if "table" in state:
        return TableRecords(state["table"])
    lines, origin = state.get("lines"), None
    if lines is None:
        origin, digest, starts, ends = state["in_input"]
        with input.open() as file:
            file.seek(origin)
            content = file.read(int(ends[-1]))
        if xxhash.xxh3_64_hexdigest(content) != digest:
            raise InputError(f"{input} changed while the run was under way. Run it again.")
        lines = Texts(np.frombuffer(content, np.uint8), starts, ends)
    records = JsonRecords(lines, text_field, origin)
    records.remember(id_field, state["ids"])
    return records


def _batch_from(state: dict[str, Any], input: Location) -> Batch:
    text_field, id_field, file = state["fields"]
    records = _records_from(state, text_field, id_field, input)
    unreadable = [Unreadable(**record) for record in state["unreadable"]]
    batch = Batch(records, text_field, id_field=id_field, file=file, numbers=state["numbers"], unreadable=unreadable)
    batch.rows, batch.dropped, batch.bytes_read = state["rows"], set(state["dropped"]), state["bytes_read"]
    batch.changes = {name: Column(batch.rows, values) for name, values in state["changes"].items()}
    batch.notes = {name: Column(batch.rows, values) for name, values in state["notes"].items()}
    batch.trail.rejections = [Rejection(**rejection) for rejection in state["rejections"]]
    batch.trail.scores = state["scores"]
    batch.trail.tallies.update({label: Counter(tally) for label, tally in state["tallies"].items()})
    return batch


class _Packer:
    def __init__(self) -> None:
        self.buffers: list[Any] = []
        """In the order in which a decoder meets what refers to them."""

    def encode(self, value: Any) -> bytes:
        return msgspec.msgpack.encode(value, enc_hook=self._pack)

    def _pack(self, value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            self.buffers.append(np.ascontiguousarray(value))
            return self._ext(_ARRAY, (value.dtype.str, value.nbytes))
        if isinstance(value, Texts):
            if len(value.data) > 1.25 * value.len_bytes.sum() + len(value):
                value = value.compact()
            return self._ext(_TEXTS, (*value.arrays, value.nulls))
        if isinstance(value, pa.Table):
            sink = pa.BufferOutputStream()
            with pa.ipc.new_stream(sink, value.schema) as writer:
                writer.write_table(value)
            return self._ext(_TABLE, np.frombuffer(sink.getvalue(), np.uint8))
        if pd.api.types.is_object_dtype(value.dtype) and pd.api.types.infer_dtype(value) not in _ONLY_IN_ARROW:
            return self._ext(_OBJECTS, encode_column(value))
        if isinstance(value.dtype, np.dtype) and value.dtype.kind in "biuf":
            return self._ext(_NUMBERS, value.to_numpy())
        return self._ext(_SERIES, pa.Table.from_pandas(value.to_frame("values"), preserve_index=False))

    def _ext(self, code: int, content: Any) -> msgspec.msgpack.Ext:
        return msgspec.msgpack.Ext(code, self.encode(content))


def _decode(file: IO[bytes], header: bytes | memoryview) -> Any:
    def unpack(code: int, packed: memoryview) -> Any:
        content = _decode(file, packed)
        if code == _ARRAY:
            kind, size = content
            return _read_exactly(file, size).view(kind)
        if code == _TEXTS:
            return Texts(*content)
        if code == _TABLE:
            return pa.ipc.open_stream(pa.py_buffer(content)).read_all()
        if code == _NUMBERS:
            return pd.Series(content, copy=False)
        return decode_column(content, object) if code == _OBJECTS else content.to_pandas()["values"]

    return msgspec.msgpack.decode(header, ext_hook=unpack)


def _read_exactly(file: Any, size: int) -> Any:
    content = np.empty(size, np.uint8)
    if file.readinto(content) != size:
        raise EOFError("The shard's file between two stages is cut short.")
    return content
