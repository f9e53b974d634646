"""Reading JSON Lines."""

import re
from collections.abc import Iterator

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io.compression import codec_of, open_decompressed, refuse_unless_text
from curator_core.io.json_checks import are_strict_objects, faults_of
from curator_core.io.json_records import JsonRecords
from curator_core.io.json_values import first_bytes
from curator_core.io.lines import Lines, read_lines, split_at_lines
from curator_core.io.reading import Request, Span, missing_text
from curator_core.io.storage import Location
from curator_core.kernels.jit import Ints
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
                batch.records.forget_scans()


def _check_head(head: bytes, name: str) -> None:
    refuse_unless_text(name, head)
    for pattern, layout in (_ARRAY_OF_OBJECTS, "one JSON array"), (_INDENTED_OBJECT, "indented JSON"):
        if pattern.match(head):
            convert = "jq -c '.[]'" if pattern is _ARRAY_OF_OBJECTS else "jq -c ."
            raise InputError(f"{name} is {layout}, not JSON Lines (one object a line). `{convert}` converts it.")


def _parse(lines: Lines, request: Request) -> Batch:
    trimmed = Texts(lines.texts.data, *trim(*lines.texts.arrays))
    rows = np.flatnonzero(trimmed.len_bytes)
    is_strict = are_strict_objects(trimmed.take(rows))
    causes = {} if is_strict else {int(rows[place]): cause for place, cause in faults_of(trimmed.take(rows)).items()}

    def sound() -> tuple[JsonRecords, Ints]:
        good = rows[~np.isin(rows, list(causes))] if causes else rows
        return JsonRecords(trimmed.take(good), request.text_field, lines.origin, is_strict), good

    records, good = sound()
    if request.text_required and (faults := _text_faults(records, request.text_field)):
        causes |= {int(good[place]): cause for place, cause in faults.items()}
        records, good = sound()
    # Every run needs these, and the lines are still in the processor's cache.
    records.fields()
    records.spellings(request.id_field)
    records.spellings(request.text_field)
    faulty = sorted(causes)
    raws = lines.texts.take(np.array(faulty, np.int64)).views()
    return Batch(
        records,
        request.text_field,
        id_field=request.id_field,
        file=request.name,
        numbers=lines.first_number + good,
        unreadable=[
            Unreadable(lines.first_number + row, causes[row], bytes(raw)) for row, raw in zip(faulty, raws, strict=True)
        ],
    )


def _text_faults(records: JsonRecords, field: str) -> dict[int, str]:
    firsts, faults = first_bytes(records.spellings(field)), {}
    for row in np.flatnonzero(firsts != ord('"')).tolist():
        if firsts[row]:
            faults[row] = f"the field {field!r} is {'null' if firsts[row] == ord('n') else 'not a string'}"
        else:
            faults[row] = missing_text(field, records.objects.fields_of(row))
    return faults
