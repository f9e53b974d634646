"""What the readers of web pages and of plain documents share."""

from collections.abc import Sequence

from curator_core.errors import InputError
from curator_core.io.reading import Request
from curator_core.io.tables import encoding_fault

HTML_SUFFIXES = (".html", ".htm", ".xhtml")
PLAIN_TEXT_NOTE = "is_plain_text"
"""A batch's note of the documents that are known not to be HTML, whatever tags they quote."""
BOM = b"\xef\xbb\xbf"


def page_as_utf8(body: bytes, charset: str | None = None) -> bytes:
    """A page in UTF-8. Any other encoding is taken from `charset` (the server's word), or else from the page."""
    from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5

    declared = map_encoding_to_html5(charset.strip("\"' "), fallback_utf8=False) if charset else None
    # Servers often mislabel UTF-8, and of the other encodings only ISO-2022 passes for it.
    if not encoding_fault(body) and not (declared or "").startswith("iso2022"):
        return body.removeprefix(BOM)
    encoding = declared or detect_encoding(body, from_html_meta=True) or "utf-8"
    return bytes_to_str(body, encoding, errors="replace", fallback_encodings=()).encode()


def fields_with_text(fields: Sequence[str], request: Request) -> list[str]:
    """A format that has no field names of its own puts the content wherever the recipe looks for text."""
    if request.text_field in fields:
        raise InputError(
            f"text_field can't be {request.text_field!r} for {request.name}, whose reader fills that field."
        )
    return [*fields, request.text_field]
