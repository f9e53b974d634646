"""A column of JSON objects as their members' spellings, which are copied rather than parsed and written again."""

import msgspec
import numpy as np

from curator_core.data.characters import count_bytes
from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.io.json_values import first_bytes, strings_of
from curator_core.kernels import json_members
from curator_core.kernels.jit import Mask
from curator_core.kernels.line_bounds import trim


class Objects:
    """Valid JSON values. One that is no object has no fields, and of a repeated name the last value counts."""

    def __init__(self, spellings: Texts) -> None:
        self._spellings, data = spellings, spellings.data
        room = int(count_bytes(spellings, b":").sum())
        self._offsets, firsts, colons, lasts = json_members.find_members(*spellings.arrays, room)
        self._rows = np.repeat(np.arange(len(spellings)), np.diff(self._offsets))
        self._name_starts, name_ends = trim(data, firsts, colons)
        self._values = trim(data, colons + 1, lasts)
        bounds = np.column_stack([self._name_starts, name_ends]) - spellings.starts[self._rows, None]
        names = Pieces.of(spellings, self._offsets, bounds.astype(np.uint32).ravel())
        # A name can be spelled in several ways.
        self._numbers: dict[str, int] = {}
        numbers = [self._numbers.setdefault(name, len(self._numbers)) for name in strings_of(names.distinct).to_list()]
        self._names = np.array(numbers, np.int32)[names.ids]
        self._fields = list(self._numbers)

    def fields(self) -> list[str]:
        return self._fields

    def fields_of(self, row: int) -> list[str]:
        return [self._fields[number] for number in self._names[self._offsets[row] : self._offsets[row + 1]].tolist()]

    def top_level(self, field: str) -> Texts:
        """A member's spellings, which are empty where an object lacks it."""
        members = np.flatnonzero(self._is_named(field))
        starts, ends = np.zeros((2, len(self._spellings)), np.int64)
        starts[self._rows[members]], ends[self._rows[members]] = (bounds[members] for bounds in self._values)
        return Texts(self._spellings.data, starts, ends)

    def get(self, field: str) -> Texts:
        """Like `top_level`, but a dotted name reaches into nested objects."""
        flat, (top, dot, rest) = self.top_level(field), field.partition(".")
        if not dot:
            return flat
        inner, is_flat = Objects(self.top_level(top)).get(rest), flat.len_bytes > 0
        return Texts(flat.data, np.where(is_flat, flat.starts, inner.starts), np.where(is_flat, flat.ends, inner.ends))

    def put(self, field: str, values: Texts, changed: Mask) -> Texts:
        """The objects with a field set in those that are `changed`, or removed where its new spelling is empty."""
        top, dot, rest = field.partition(".")
        if dot:
            parents = self.top_level(top)
            is_nested = changed & (self.top_level(field).len_bytes == 0) & (first_bytes(parents) == ord("{"))
            if is_nested.any():
                edited = self._put_top_level(top, Objects(parents).put(rest, values, is_nested), is_nested)
                return Objects(edited)._put_top_level(field, values, changed & ~is_nested)
        return self._put_top_level(field, values, changed)

    def _put_top_level(self, field: str, values: Texts, changed: Mask) -> Texts:
        key = np.frombuffer(b"," + msgspec.json.encode(field) + b":", np.uint8)
        members = self._offsets, self._name_starts, *self._values
        data, offsets = json_members.put_member(
            self._spellings.arrays, members, self._is_named(field), key, values.arrays, changed
        )
        return Texts(data, offsets[:-1], offsets[1:] - 1)

    def _is_named(self, field: str) -> Mask:
        return self._names == self._numbers.get(field, -1)


def without(objects: Texts, field: str, changed: Mask) -> Texts:
    nothing = np.zeros(len(objects), np.int64)
    return Objects(objects).put(field, Texts(objects.data, nothing, nothing), changed)
