"""Reading CSV and TSV. Every cell is a string, so that 007 and 1,50 come out as they went in."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain
from typing import IO, Any

from curator_core.data.batch import Batch
from curator_core.data.trail import Unreadable
from curator_core.errors import InputError
from curator_core.io.compression import open_decompressed, refuse_unless_text, suffix_of
from curator_core.io.pages import BOM
from curator_core.io.reading import MAX_BATCH_RECORDS, MAX_RECORD_BYTES, TOO_LARGE, Request, missing_text
from curator_core.io.regular_rows import RegularRows, parse_regular
from curator_core.io.tables import Row, batch_of, encoding_fault, gather_rows, refuse_repeated_columns

# Latin-1 has a character for each byte. It carries bytes through the csv module, and each row's UTF-8 is checked after.
_BYTES = "latin-1"
_HEAD_BYTES = 1 << 20
_HEADER_LINES = 20
_NO_DELIMITER = "\xff"
_EXCEL_HINT = re.compile(r'"?sep=.')


@dataclass
class _Header:
    line: int
    fields: list[str]
    cells: list[str]
    """As written, with any empty ones at the end."""
    dialect: dict[str, Any]


def read(request: Request) -> Iterator[Batch]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    with open_decompressed(request.location, request.name) as stream:
        head = stream.read(_HEAD_BYTES)
        refuse_unless_text(request.name, head)
        header = _find_header(head, request)
        if header:
            start = stream.seek(len(BOM) if head.startswith(BOM) else 0)
            yield from _batches(_Lines(stream, start), header, request)


def _find_header(head: bytes, request: Request) -> _Header | None:
    """The first line that names the text field, under the delimiter that gives it the most cells."""
    lines = [line.decode(_BYTES) for line in head.removeprefix(BOM).splitlines()]
    delimiters = "\t,;|" if suffix_of(request.location.name) == ".tsv" else ",;\t|"
    candidates = [
        _Header(number, _names(cells), cells, dialect)
        for number, line in enumerate(lines[:_HEADER_LINES], 1)
        for dialect in (_dialect(line, delimiter) for delimiter in delimiters)
        if not _EXCEL_HINT.match(line) and "".join(cells := next(csv.reader([line], **dialect), [])).strip(" \t,;|")
    ]
    if not candidates:
        if any(line.strip(" \t,;|") and not _EXCEL_HINT.match(line) for line in lines):
            raise InputError(f"{request.name} has no header in its first {_HEADER_LINES} lines.")
        return None
    with_text = [h for h in candidates if request.text_field in h.fields and _has_only_titles_above(h, lines)]
    header = min(with_text or candidates, key=lambda header: (header.line, -len(header.cells)))
    if fault := encoding_fault(lines[header.line - 1].encode(_BYTES)):
        raise InputError(f"{request.name}: in the header, {fault} (save the file as UTF-8).")
    if request.text_required and not with_text:
        raise InputError(f"{request.name}: in the header, {missing_text(request.text_field, header.fields)}")
    refuse_repeated_columns(header.fields, request.name)
    is_whole = len(head) < _HEAD_BYTES
    whole_lines = lines[header.line : None if is_whole else -1]
    if len(header.cells) == 1:
        header.dialect["delimiter"] = _NO_DELIMITER
    elif header.dialect["delimiter"] == "\t" and _has_bare_quotes(whole_lines, header, is_whole, request.name):
        header.dialect["quoting"] = csv.QUOTE_NONE
    return header


def _has_only_titles_above(header: _Header, lines: list[str]) -> bool:
    """A row of data can hold the text field's name too, but then a full row comes before it."""
    above = (next(csv.reader([line], **header.dialect), []) for line in lines[: header.line - 1])
    return all(sum(map(bool, cells)) < max(len(header.fields), 2) for cells in above)


def _dialect(line: str, delimiter: str) -> dict[str, Any]:
    is_padded = 0 < line.count(delimiter) == line.count(delimiter + " ")
    return {"delimiter": delimiter, "skipinitialspace": is_padded}


def _names(cells: list[str]) -> list[str]:
    names = [cell.encode(_BYTES).decode(errors="replace").strip() for cell in cells]
    while names and not names[-1]:
        names.pop()
    return [name or f"column_{position}" for position, name in enumerate(names, 1)]


def _has_bare_quotes(lines: list[str], header: _Header, is_whole_file: bool, name: str) -> bool:
    """Spreadsheets quote the cells of a TSV file as in CSV. Most scripts don't, and then a quote is just text."""
    filled = [line for line in lines if line]
    full_rows = sum(line.count("\t") + 1 == len(header.cells) for line in filled)
    if full_rows < 0.95 * len(filled):
        return False
    reader = csv.reader(filled, strict=True, **header.dialect)
    try:
        rows = list(reader)
    except csv.Error:
        return is_whole_file or reader.line_num < len(filled)
    if len(rows) < len(filled) == full_rows:
        raise InputError(
            f"{name} has a pair of quotes around lines that each look like a whole row, so they may be one cell or "
            "several rows. Save it as CSV or JSON Lines."
        )
    return False


class _TooLarge(Exception):
    pass


class _Lines:
    """Feeds the csv module, and remembers the lines of the row at hand."""

    def __init__(self, stream: IO[bytes], offset: int) -> None:
        self._text, self._ahead = _as_text(stream), _as_text(io.BytesIO())
        self._taken: list[str] = []
        self.first_number = self.next_number = 1
        self.start = self.stop = offset

    def __iter__(self) -> "_Lines":
        return self

    def __next__(self) -> str:
        line = self._readline(MAX_RECORD_BYTES + 3)
        if not line:
            raise StopIteration
        self._taken.append(line)
        self.stop += len(line)
        if self.stop - self.start > MAX_RECORD_BYTES:
            raise _TooLarge
        self.next_number += 1
        return line.rstrip("\r\n") + "\n" if line.endswith(("\r\n", "\r")) else line

    def _readline(self, limit: int) -> str:
        return self._ahead.readline(limit) or self._text.readline(limit)

    def take_block(self, size: int) -> bytes:
        """The next lines, which must then go to `put_back`."""
        parts = self._ahead.read(), self._text.read(size), self._text.readline(MAX_RECORD_BYTES + 3)
        return "".join(parts).encode(_BYTES)

    def put_back(self, block: bytes, used_bytes: int = 0, used_lines: int = 0) -> None:
        self._ahead = _as_text(io.BytesIO(block[used_bytes:]))
        self.stop += used_bytes
        self.next_number += used_lines

    def begin_row(self) -> None:
        self._taken.clear()
        self.first_number, self.start = self.next_number, self.stop

    def raw(self) -> bytes:
        return "".join(self._taken).rstrip("\r\n").encode(_BYTES)

    def skip_row(self, is_quoted: bool) -> bool:
        """Pass over the rest of a row that is too large to hold. False if its quotes never close."""
        piece, quotes = self._taken[-1], sum(line.count('"') for line in self._taken)
        while piece:
            if piece.endswith(("\n", "\r")):
                self.next_number += 1
                if not is_quoted or quotes % 2 == 0:
                    return True
            piece = self._readline(1 << 20)
            quotes += piece.count('"')
            self.stop += len(piece)
        return not is_quoted or quotes % 2 == 0


def _as_text(stream: IO[bytes]) -> io.TextIOWrapper:
    return io.TextIOWrapper(stream, _BYTES, newline="")


def _batches(lines: _Lines, header: _Header, request: Request) -> Iterator[Batch]:
    """Arrow parses each block that is regular, and the csv module any other."""
    titles = list(_titles(lines, header))
    while (block := lines.take_block(request.batch_bytes)) or titles:
        if not titles and (regular := _regular(block, header)):
            table, numbers = regular.table.rename_columns(header.fields), lines.next_number + regular.first_lines
            lines.put_back(block, regular.len_bytes, regular.len_lines)
            for first in range(0, len(table), MAX_BATCH_RECORDS):
                part = slice(first, first + MAX_BATCH_RECORDS)
                yield batch_of(table[part], numbers[part], [], request)
        else:
            lines.put_back(block)
            rows = chain(titles, _rows(lines, lines.stop + len(block), header, request.name))
            # Without room for the block's last row, that would make a batch of its own.
            roomy = replace(request, batch_bytes=2 * request.batch_bytes)
            yield from (batch for batch, _ in gather_rows(rows, header.fields, roomy))
            titles = []


def _regular(block: bytes, header: _Header) -> RegularRows | None:
    dialect = header.dialect
    if dialect["skipinitialspace"] or len(header.cells) > len(header.fields) or len(block) > MAX_RECORD_BYTES:
        return None
    cells = [cell.encode(_BYTES).decode() for cell in header.cells]
    return parse_regular(block, cells, dialect["delimiter"], is_quoted="quoting" not in dialect)


def _titles(lines: _Lines, header: _Header) -> Iterator[Unreadable]:
    """Reads up to the end of the header."""
    for number in range(1, header.line + 1):
        line = next(lines)
        if number < header.line and line.strip(" \t\n,;|") and not _EXCEL_HINT.match(line):
            yield Unreadable(number, "the line stands above the header", lines.raw())
        lines.begin_row()


def _rows(lines: _Lines, stop: int, header: _Header, name: str) -> Iterator[Row | Unreadable]:
    """The rows that start before the byte `stop`."""
    reader, width = csv.reader(lines, strict=True, **header.dialect), len(header.fields)
    while lines.stop < stop:
        lines.begin_row()
        number = lines.first_number
        try:
            cells = next(reader)
        except _TooLarge:
            if not lines.skip_row(is_quoted="quoting" not in header.dialect):
                raise _unmatched_quote(name, number) from None
            yield Unreadable(number, TOO_LARGE, offset=lines.start, length=lines.stop - lines.start)
            continue
        except csv.Error:
            if _escapes_with_backslashes(lines.raw(), header):
                raise InputError(
                    f'{name}: line {number} writes a quote as \\", as Spark and MySQL do, so backslashes in the file '
                    'are ambiguous. Write it with "" for a quote (in Spark, the option escape=\'"\'), or as Parquet.'
                ) from None
            if lines.next_number > number + 1:
                raise _unmatched_quote(name, number) from None
            yield Unreadable(number, "a quoted cell does not end at its closing quote", lines.raw())
            continue
        if not any(cell.strip(" \t") for cell in cells) and not (width == 1 and b'"' in lines.raw()):
            continue
        encoded = [cell.encode(_BYTES) for cell in cells[:width]]
        if any(map(encoding_fault, encoded)) or len(cells) < width or any(cells[width:]) or cells == header.cells:
            yield Unreadable(number, _fault(cells, header, lines.raw()), lines.raw())
        else:
            yield Row(number, encoded)


def _escapes_with_backslashes(raw: bytes, header: _Header) -> bool:
    """Whether that would mend the row. Its last cell may go on in lines that have not been read."""
    for closing in ("", '"') if b'\\"' in raw else ():
        with suppress(csv.Error):
            return bool(
                next(csv.reader([raw.decode(_BYTES) + closing], strict=True, escapechar="\\", **header.dialect))
            )
    return False


def _fault(cells: list[str], header: _Header, raw: bytes) -> str:
    if fault := encoding_fault(raw):
        return f"{fault} (save the file as UTF-8)"
    if cells == header.cells:
        return "the row repeats the header"
    return f"the row has {len(cells)} cells, but the header has {len(header.fields)}"


def _unmatched_quote(name: str, number: int) -> InputError:
    return InputError(
        f"{name}: a quote opens on line {number} and does not close at the end of a cell, so the rows after it "
        'can\'t be told apart. Within a quoted cell, write a quote as "".'
    )
