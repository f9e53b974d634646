"""Reading a file that is one document: plain text, Markdown or HTML."""

from collections.abc import Iterator

import numpy as np

from curator_core.data.batch import Batch
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io.compression import open_decompressed, refuse_unless_text, suffix_of
from curator_core.io.pages import BOM, HTML_SUFFIXES, PLAIN_TEXT_NOTE, fields_with_text, page_as_utf8
from curator_core.io.reading import MAX_RECORD_BYTES, TOO_LARGE, Request
from curator_core.io.tables import Row, encoding_fault, gather_rows


def read(request: Request) -> Iterator[Batch]:
    with open_decompressed(request.location, request.name) as stream:
        content = stream.read(MAX_RECORD_BYTES + 1)
    if len(content) > MAX_RECORD_BYTES:
        raise InputError(f"{request.name} is read as one document, and {TOO_LARGE}. Split it, or use JSON Lines.")
    refuse_unless_text(request.name, content)
    is_html = suffix_of(request.location.name) in HTML_SUFFIXES
    text = page_as_utf8(content) if is_html else content.removeprefix(BOM)
    if not text:
        return
    fault = None if is_html else encoding_fault(content)
    cells = request.name.encode(errors="replace"), text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    row = Unreadable(1, f"{fault} (save the file as UTF-8)", content) if fault else Row(1, cells)
    for batch, _ in gather_rows([row], fields_with_text(["id"], request), request):
        if not is_html:
            batch.set_note(PLAIN_TEXT_NOTE, np.ones(len(batch), bool))
        yield batch
