"""What the readers of web pages and of plain documents share."""

import codecs
from collections.abc import Sequence

from curator_core.errors import InputError
from curator_core.io.reading import Request
from curator_core.io.tables import encoding_fault

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
PLAIN_TEXT_NOTE = "is_plain_text"
"""A batch's note of the documents that are known not to be HTML, whatever tags they quote."""
BOM = codecs.BOM_UTF8


def page_as_utf8(body: bytes, charset: str | None = None) -> bytes:
    """A page in UTF-8. Any other encoding is taken from a BOM, `charset` (the server's word), or else the page."""
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", "replace").encode()
    # Servers often mislabel UTF-8. Of the other encodings, only UTF-16 and ISO-2022 can pass for it.
    if b"\0" not in body[:2] and not (body.isascii() and b"\x1b$" in body) and not encoding_fault(body):
        return body.removeprefix(BOM)
    if body.startswith(BOM) or _is_cut_utf8(body):
        return body.decode("utf-8-sig", "replace").encode()
    declared = map_encoding_to_html5(charset.strip("\"' "), fallback_utf8=False) if charset else None
    encoding = declared or detect_encoding(body, from_html_meta=True) or "utf-8"
    return bytes_to_str(body, encoding, errors="replace", fallback_encodings=()).encode()


def _is_cut_utf8(body: bytes) -> bool:
    """Crawlers cut a long page at any byte."""
    try:
        return not codecs.getincrementaldecoder("utf-8")().decode(body).isascii()
    except UnicodeDecodeError:
        return False


def fields_with_text(fields: Sequence[str], request: Request) -> list[str]:
    """A format that has no field names of its own puts the content wherever the recipe looks for text."""
    if request.text_field in fields:
        raise InputError(
            f"text_field can't be {request.text_field!r} for {request.name}, whose reader fills that field."
        )
    return [*fields, request.text_field]
