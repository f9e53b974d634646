"""Printing. File names, causes and corpus text come from outside, so they never count as markup or escape codes."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

out = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
errors = Console(highlight=False, markup=False, emoji=False, soft_wrap=True, stderr=True)

# Controls, line separators, marks that reverse the writing direction, and lone surrogates.
_ACTIVE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def inert(text: object, style: str = "", multiline: bool = False) -> Text:
    def spell(match: re.Match[str]) -> str:
        return "\n" if multiline and match[0] == "\n" else match[0].encode("unicode_escape").decode()

    return Text(_ACTIVE.sub(spell, str(text)), style)


def table(*headers: str, numbers_from: int | None = None) -> Table:
    """A plain table whose columns from `numbers_from` on are aligned right."""
    listing = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, header in enumerate(headers):
        is_number = numbers_from is not None and index >= numbers_from
        listing.add_column(header, justify="right" if is_number else "left", overflow="fold")
    return listing
