"""Telling the lines that each hold one JSON object from those that don't."""

import json

import msgspec
import pyarrow as pa

from curator_core.data.texts import Texts
from curator_core.io.tables import encoding_fault


class _AnyObject(msgspec.Struct, gc=False):
    pass


_fast = msgspec.json.Decoder(_AnyObject)
_REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
_scan = json.JSONDecoder(parse_int=str).raw_decode


def are_strict_objects(lines: Texts) -> bool:
    """Whether all lines are such objects, with no NaN and no lone surrogate. Only blank space may lie between them."""
    if not len(lines):
        return True
    whole = Texts(lines.data, lines.starts[:1], lines.ends[-1:])
    try:
        whole.to_arrow().validate(full=True)
        count = len(_fast.decode_lines(whole.concatenated().data))
    except (pa.ArrowInvalid, *_REFUSALS):
        return False
    # The parser ignores line ends. But `}` and `{` never meet inside a value, so each such line ends an object.
    is_braced = (lines.data[lines.starts] == ord("{")) & (lines.data[lines.ends - 1] == ord("}"))
    return count == len(lines) and bool(is_braced.all())


def faults_of(lines: Texts) -> dict[int, str]:
    """Why each line that is no object is none, by position."""
    causes = map(_fault, lines.views())
    return {position: cause for position, cause in enumerate(causes) if cause}


def _fault(line: memoryview) -> str | None:
    if fault := encoding_fault(bytes(line)):
        return fault
    try:
        _fast.decode(line)
    except _REFUSALS:
        return _lenient_fault(str(line, "utf-8"))
    return None


def _lenient_fault(line: str) -> str | None:
    """Take what Python's own `json` writes and the fast parser refuses: NaN, Infinity and lone surrogates."""
    try:
        value, end = _scan(line)
        if not isinstance(value, dict):
            return "the line is JSON but not an object"
        if line.startswith("\r", end):
            return "its lines end in a bare carriage return, where JSON Lines needs a line feed"
        if end < len(line):
            raise json.JSONDecodeError("Extra data", line, end)
        "".join(value).encode()
    except json.JSONDecodeError as error:
        return f"broken JSON ({error.msg}: column {error.colno})"
    except RecursionError:
        return "the JSON is nested too deeply"
    except UnicodeEncodeError:
        return "a field's name holds a lone surrogate"
    return None
