"""Reading WARC and WET files (ISO 28500). Every record is counted, and those that hold no page are rejected here."""

import io
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import IO, Any, Literal

import numpy as np
from fastwarc.warc import ArchiveIterator, WarcRecord

from curator_core.data.batch import Batch
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io.compression import is_damage, open_decompressed, refuse_unless_text
from curator_core.io.pages import PLAIN_TEXT_NOTE, fields_with_text, page_as_utf8
from curator_core.io.reading import MAX_RECORD_BYTES, TOO_LARGE, Request
from curator_core.io.tables import Row, encoding_fault, gather_rows

STEP = "WarcReader"
"""What the ledger and the summary give as the step that rejected a record which is no page."""
_PAGE, _TEXT = "", "text"
_HTML_TYPES = ("text/html", "application/xhtml+xml")
_HTML_START = re.compile(rb"<(!doctype )?html", re.I)
_BINARY = re.compile(rb"%PDF-|[^<]{0,512}[\0-\x08\x0e-\x1a]")
"""Servers call all sorts of files text/html. Text has none of these control characters before its first tag."""
_MAX_HEADER_BYTES = 1 << 20
_DECODINGS: tuple[Literal["all", "content", "transfer", "none"], ...] = ("all", "content", "transfer", "none")


def read(request: Request) -> Iterator[Batch]:
    fields = fields_with_text(["id", "url", "date"], request)
    with open_decompressed(request.location, request.name) as stream:
        head = stream.read(256)
        refuse_unless_text(request.name, head)
        if head and not head.lstrip().startswith(b"WARC/"):
            raise InputError(f"{request.name} is not a WARC file: it does not start with 'WARC/'.")
        stream.seek(0)
        for batch, remarks in gather_rows(_rows(stream, request.name), fields, request):
            kinds = np.array(remarks, str)
            batch.set_note(PLAIN_TEXT_NOTE, kinds == _TEXT)
            batch.trail.step = STEP
            for count, amount in {"documents": len(batch), "bytes": batch.text_bytes(), "rejected": 0}.items():
                batch.tally(count, amount)
            for kind in sorted(set(remarks) - {_PAGE, _TEXT}):
                batch.reject(kinds[batch.rows] == kind, kind)
            yield batch


def _rows(stream: IO[bytes], name: str) -> Iterator[Row | Unreadable]:
    number = 1
    try:
        # The stream is ours to decompress, so that all formats tell a truncated file in one way.
        for record in ArchiveIterator(stream, parse_http=False, stream_detect=False, max_header_len=_MAX_HEADER_BYTES):
            yield _row(record, number)
            number += 1
    except OSError as error:
        if not is_damage(error):
            raise
        raise InputError(f"{name} is truncated or corrupt at record {number} (WARC: {error}).") from error


def _row(record: WarcRecord, number: int) -> Row | Unreadable:
    if not (record.headers.get("Content-Length") or "").isdigit():
        raise OSError("no Content-Length")
    block_bytes = record.content_length

    def left_in_file(cause: str) -> Unreadable:
        return Unreadable(number, cause, offset=record.stream_pos, length=len(_spelled(record.headers)) + block_bytes)

    try:
        kind = _kind(record)
    except OSError as error:
        if not is_damage(error):
            raise
        return left_in_file(f"the HTTP headers can't be read ({error})")
    if kind not in (_PAGE, _TEXT, None):
        _skip(record)
        return Row(number, (*_labels(record), b""), kind)
    if record.content_length > MAX_RECORD_BYTES:
        _skip(record)
        return left_in_file(TOO_LARGE)
    stored = record.reader.read()
    _check_length(record, len(stored))
    try:
        content = _decoded(record, stored)
        if kind == _TEXT and (fault := encoding_fault(content)):
            raise ValueError(fault)
        if kind == _PAGE and content.startswith(b"\x1f\x8b"):
            raise ValueError("the body is gzip data, which its Content-Encoding does not say")
    except ValueError as error:
        return Unreadable(number, str(error), _spelled(record.headers) + _spelled(record.http_headers) + stored)
    if kind == _TEXT:
        return Row(number, (*_labels(record), content), _TEXT)
    is_html = _HTML_START.search(content, 0, 1024)
    if is_html or kind == _PAGE:
        page = page_as_utf8(content, record.http_charset)
        if is_html or not _BINARY.match(page):
            return Row(number, (*_labels(record), page))
    return Row(number, (*_labels(record), b""), "not_html")


def _kind(record: WarcRecord) -> str | None:
    """_PAGE, _TEXT, the rule that rejects the record, or None if only its content can tell."""
    record_type = (record.headers.get("WARC-Type") or "unknown").lower()[:20]
    if record_type not in ("response", "resource", "conversion"):
        return record_type
    declared = record.headers.get("Content-Type")
    if (declared or "").lower().startswith("application/http") or (record_type == "response" and not declared):
        record.is_http = True
        record.parse_http("none", _MAX_HEADER_BYTES, quirks_mode=True)
        if not 200 <= (record.http_headers.status_code or 0) < 300:
            return "http_status"
        declared = record.http_content_type
    declared = record.headers.get("WARC-Identified-Payload-Type") or declared or ""
    media_type = re.split(r"[;,\s]", declared.strip().lower())[0]
    if record_type == "conversion" and media_type in ("text/plain", ""):
        return _TEXT
    return None if not media_type else _PAGE if media_type in _HTML_TYPES else "not_html"


def _labels(record: WarcRecord) -> list[bytes]:
    identifier, url, date = (
        record.headers.get(name) or "" for name in ("WARC-Record-ID", "WARC-Target-URI", "WARC-Date")
    )
    # Wget writes the address in angle brackets.
    return [identifier.encode(), (url[1:-1] if url.startswith("<") else url).encode(), date.encode()]


def _skip(record: WarcRecord) -> None:
    skipped = 0
    while chunk := record.reader.read(1 << 20):
        skipped += len(chunk)
    _check_length(record, skipped)


def _check_length(record: WarcRecord, length: int) -> None:
    # FastWARC hands over whatever is left of a record that was cut off.
    if length != record.content_length:
        raise OSError("the record ends early")


def _decoded(record: WarcRecord, stored: bytes) -> bytes:
    """The body without HTTP's chunking and compression."""
    headers = record.http_headers
    if headers is None or not ("Content-Encoding" in headers or "Transfer-Encoding" in headers):
        return stored
    for decoding in _DECODINGS:
        response = WarcRecord()
        response.set_bytes_content(_spelled(headers).replace(b"x-gzip", b"gzip") + stored)
        response.is_http = True
        with suppress(OSError):
            response.parse_http(decoding, _MAX_HEADER_BYTES)
            body = response.reader.read(MAX_RECORD_BYTES + 1)
            if len(body) > MAX_RECORD_BYTES:
                raise ValueError(TOO_LARGE)
            # Some crawlers store the decoded body under the headers that it was sent with.
            if decoding == "all" or body.lstrip(b"\xef\xbb\xbf \t\r\n").startswith(b"<"):
                return body
    raise ValueError("the body does not fit its Content-Encoding or Transfer-Encoding")


def _spelled(headers: Any) -> bytes:
    output = io.BytesIO()
    if headers is not None:
        headers.write(output)
    return output.getvalue()
