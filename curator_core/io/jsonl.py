"""Reading JSON Lines."""

import re
from collections.abc import Iterator
from typing import cast

import numpy as np
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io import json_objects, json_values
from curator_core.io.compression import codec_of, describe_content, misnamed, open_decompressed
from curator_core.io.json_objects import Fields
from curator_core.io.json_records import JsonRecords, fields_of, spellings_of
from curator_core.io.lines import Lines, read_lines, split_at_lines
from curator_core.io.reading import Request, Span, missing_text
from curator_core.io.storage import Location
from curator_core.kernels.line_bounds import trim

_ARRAY_OF_OBJECTS = re.compile(rb"(\xef\xbb\xbf)?\s*\[\s*(\{|\]\s*$)")
_INDENTED_OBJECT = re.compile(rb"(\xef\xbb\xbf)?\s*\{\r?\n\s+\"")


def split(location: Location, size: int, shard_bytes: int) -> list[Span]:
    if codec_of(location.name):
        return [Span(0, size)]
    with location.open() as file:
        _check_head(file.read(256), location.name)
    return split_at_lines(location, size, shard_bytes)


def read(request: Request) -> Iterator[Batch]:
    with open_decompressed(request.location, request.name) as stream:
        if request.span.start == 0:
            _check_head(stream.read(256), request.name)
        stream.seek(request.span.start)
        for item in read_lines(stream, request.span, not codec_of(request.location.name), request.batch_bytes):
            if isinstance(item, Unreadable):
                batch = _parse(Lines(Texts.joined([]), item.number), request)
                batch.unreadable.append(item)
                yield batch
            else:
                batch = _parse(item, request)
                yield batch
                cast(JsonRecords, batch.records).parsed = None


def _check_head(head: bytes, name: str) -> None:
    if describe_content(head):
        raise misnamed(name, head)
    for pattern, layout in (_ARRAY_OF_OBJECTS, "one JSON array"), (_INDENTED_OBJECT, "indented JSON"):
        if pattern.match(head):
            convert = "jq -c '.[]'" if pattern is _ARRAY_OF_OBJECTS else "jq -c ."
            raise InputError(f"{name} is {layout}, not JSON Lines (one object a line). `{convert}` converts it.")


def _parse(lines: Lines, request: Request) -> Batch:
    trimmed = Texts(lines.texts.data, *trim(*lines.texts.arrays))
    rows = np.flatnonzero(trimmed.len_bytes)
    causes: dict[int, str] = {}
    objects, is_strict = _decode(trimmed.take(rows), is_utf8(lines.texts), causes)
    texts = spellings_of(objects, request.text_field)
    if request.text_required:
        firsts = json_values.first_bytes(texts)
        for position in np.flatnonzero(firsts != ord('"')).tolist():
            causes.setdefault(position, _text_fault(request.text_field, objects[position], firsts[position]))
    faulty = sorted(causes)
    raws = lines.texts.take(rows[faulty]).views()
    unreadable = [
        Unreadable(lines.first_number + int(rows[position]), causes[position], bytes(raw))
        for position, raw in zip(faulty, raws, strict=True)
    ]
    good = np.delete(np.arange(len(rows)), faulty)
    records = JsonRecords(trimmed.take(rows[good]), None if faulty else fields_of(objects), lines.origin)
    records.parsed, records.is_strict = None if faulty else objects, is_strict
    records.remember(request.id_field, spellings_of(objects, request.id_field).take(good))
    if request.text_required:
        records.remember(request.text_field, texts.take(good), as_text=True)
    return Batch(
        records,
        request.text_field,
        id_field=request.id_field,
        file=request.name,
        numbers=lines.first_number + rows[good],
        unreadable=unreadable,
    )


def is_utf8(lines: Texts) -> bool:
    if not len(lines):
        return True
    try:
        Texts(lines.data, lines.starts[:1], lines.ends[-1:]).to_arrow().validate(full=True)
    except pa.ArrowInvalid:
        return False
    return True


def _decode(lines: Texts, all_utf8: bool, causes: dict[int, str]) -> tuple[list[Fields], bool]:
    """Each line's fields, and whether the fast parser took all. A bad line gets none, and its cause by position."""
    views = lines.views()
    if all_utf8:
        try:
            return list(map(json_objects.decode_fast, views)), True
        except json_objects.REFUSALS:
            pass
    objects: list[Fields] = []
    for position, view in enumerate(views):
        try:
            if not all_utf8:
                str(view, "utf-8")
            objects.append(json_objects.decode(view))
        except ValueError as error:
            is_encoding = isinstance(error, UnicodeDecodeError)
            causes[position] = f"byte {error.start + 1} is not UTF-8" if is_encoding else str(error)  # type: ignore[attr-defined]
            objects.append({})
    return objects, False


def _text_fault(text_field: str, fields: Fields, first_byte: int) -> str:
    if not first_byte:
        return missing_text(text_field, fields)
    return f"the field {text_field!r} is {'null' if first_byte == ord('n') else 'not a string'}"
