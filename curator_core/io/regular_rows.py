"""Parsing CSV with Arrow, where that is sure to give what the csv module would.

Arrow is quick, but it reads past a misplaced quote in silence and does not tell on which line a row starts.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from curator_core.data.texts import Texts
from curator_core.io.pages import BOM
from curator_core.kernels.jit import Bytes, Ints
from curator_core.kernels.line_bounds import trim

_QUOTE, _LINE_FEED, _RETURN = b'"\n\r'
_UNLIKELY_DELIMITER = "\x01"
"""Arrow needs one even for a single column. A cell that holds it makes its row too long."""


class RegularRows(NamedTuple):
    table: pa.Table
    first_lines: Ints
    """The line on which each row starts, counting from 0."""
    len_lines: int
    len_bytes: int


def parse_regular(block: bytes, header: Sequence[str], delimiter: str, is_quoted: bool) -> RegularRows | None:
    """The whole rows at the start of some lines. None if any is blank, faulty, oddly quoted or the header again."""
    delimiter = delimiter if len(header) > 1 else _UNLIKELY_DELIMITER
    data = np.frombuffer(block if block.endswith(b"\n") else block + b"\n", np.uint8)
    controls = np.flatnonzero(data <= _RETURN)
    kinds, following = data[controls], data.take(controls + 1, mode="clip")
    quotes = np.flatnonzero(data == _QUOTE) if is_quoted else controls[:0]
    is_line_end = (kinds == _LINE_FEED) | ((kinds == _RETURN) & (following != _LINE_FEED))
    is_in_cell = np.searchsorted(quotes, controls) % 2 == 1
    last_lines = np.flatnonzero(~is_in_cell[is_line_end])
    # Arrow drops a BOM, and its vector search stops at a NUL.
    if not len(last_lines) or not kinds.all() or block.startswith(BOM) or not _enclose_cells(data, quotes, delimiter):
        return None
    ends = controls[is_line_end][last_lines] + 1
    is_filled = ~np.isin(data[np.append(0, ends[:-1])], [_LINE_FEED, _RETURN])
    table = _parsed(data[: ends[-1]], len(header), delimiter, is_quoted)
    if table is None or not 0 < len(table) == is_filled.sum() or _has_blank_row_or(header, table):
        return None
    if (is_in_cell & (kinds == _RETURN)).any():
        table = pa.table([pc.replace_substring_regex(cells, "\r\n?", "\n") for cells in table], table.column_names)
    first_lines = np.append(0, last_lines[:-1] + 1)[is_filled]
    return RegularRows(table, first_lines, int(last_lines[-1]) + 1, min(int(ends[-1]), len(block)))


def _enclose_cells(data: Bytes, quotes: Ints, delimiter: str) -> bool:
    """Whether every quote stands at the edge of a cell or is doubled. The last byte is a line feed."""
    outer_neighbours = np.append(data[quotes[::2] - 1], data[quotes[1::2] + 1])
    return bool(np.isin(outer_neighbours, [ord(delimiter), _QUOTE, _LINE_FEED, _RETURN], kind="table").all())


def _parsed(data: Bytes, width: int, delimiter: str, is_quoted: bool) -> pa.Table | None:
    names = list(map(str, range(width)))
    try:
        return pyarrow.csv.read_csv(
            pa.py_buffer(data),
            pyarrow.csv.ReadOptions(use_threads=False, block_size=len(data) + 1, column_names=names),
            pyarrow.csv.ParseOptions(delimiter=delimiter, quote_char=is_quoted and '"', newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.large_string())),
        )
    except pa.ArrowInvalid:  # A row of another width, or a byte that is not UTF-8.
        return None


def _has_blank_row_or(header: Sequence[str], table: pa.Table) -> bool:
    is_blank, is_header = np.ones((2, len(table)), bool)
    for name, cells in zip(header, table.columns, strict=True):
        if is_blank.any() or is_header.any():
            is_blank &= np.equal(*trim(*Texts.of(cells).arrays))
            is_header &= pc.equal(cells, name).to_numpy()
    return bool((is_blank | is_header).any())
