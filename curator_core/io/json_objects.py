"""A JSON object as its fields' spellings, which are copied rather than parsed and written again."""

import json
from json.decoder import JSONObject  # type: ignore[attr-defined]
from typing import Any

import msgspec
from msgspec import Raw

Fields = dict[str, Raw]
ABSENT = Raw(b"")

decode_fast = msgspec.json.Decoder(Fields).decode
REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_scan = json.JSONDecoder(parse_int=str).raw_decode


def decode(line: Any) -> Fields:
    """The fields of one object. Raises ValueError with the cause if it is none."""
    try:
        return decode_fast(line)
    except REFUSALS:
        return _decode_slowly(str(line, "utf-8"))


def _decode_slowly(line: str) -> Fields:
    """Take what Python's own `json` writes and the fast parser refuses: NaN, Infinity and lone surrogates."""

    def spelling(text: str, start: int) -> tuple[Raw, int]:
        end = _scan(text, start)[1]
        return Raw(text[start:end].encode()), end

    try:
        if not line.startswith("{"):
            _scan(line)
            raise ValueError("the line is JSON but not an object")
        fields, end = JSONObject((line, 1), True, spelling, None, None)
        if line.startswith("\r", end):
            raise ValueError("its lines end in a bare carriage return, where JSON Lines needs a line feed")
        if end < len(line):
            raise json.JSONDecodeError("Extra data", line, end)
        "".join(fields).encode()
    except json.JSONDecodeError as error:
        raise ValueError(f"broken JSON ({error.msg}: column {error.colno})") from None
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    except UnicodeEncodeError:
        raise ValueError("a field's name holds a lone surrogate") from None
    return fields


def _inner(fields: Fields, name: str) -> Fields | None:
    value = fields.get(name, ABSENT)
    return decode(value) if memoryview(value)[:1] == b"{" else None


def get(fields: Fields, field: str) -> Raw:
    if field in fields or "." not in field:
        return fields.get(field, ABSENT)
    top, _, rest = field.partition(".")
    return get(_inner(fields, top) or {}, rest)


def put(fields: Fields, field: str, value: Raw) -> None:
    """Set a field, or remove it if the value is empty."""
    top, dot, rest = field.partition(".")
    inner = _inner(fields, top) if dot and field not in fields else None
    if inner is not None:
        put(inner, rest, value)
        fields[top] = Raw(msgspec.json.encode(inner))
    elif len(value):
        fields[field] = value
    else:
        fields.pop(field, None)
