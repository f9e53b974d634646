"""Members found and replaced in JSON's spelling, against Python's own parser."""

import json
import random

import numpy as np
import pytest

from curator_core.data.texts import Texts
from curator_core.io.json_objects import Objects, without
from curator_core.io.json_values import encode_column, strings_of

NAMES = ["a", "b", "", 'q"', "é", "a.b", "{", "\\"]
BITS = ['"', "\\", "\\\\", "{", "}", "[", "]", ":", ",", " ", "\n", "\x01", "é", "😀", "x" * 31, "y" * 62]


def text(rng):
    return "".join(rng.choices(BITS, k=rng.randrange(8)))


def spelled(rng, depth=0, kind=None):
    def space():
        return rng.choice(["", "", " ", "\t\r "])

    kind = kind or rng.choice(["text", "plain", *["list", "object"] * (depth < 3)])
    if kind == "text":
        return json.dumps(text(rng), ensure_ascii=rng.random() < 0.5)
    if kind == "plain":
        return rng.choice(["0", "-1.5e3", "true", "null"])
    items = [space() + spelled(rng, depth + 1) + space() for _ in range(rng.randrange(5))]
    if kind == "list":
        return f"[{','.join(items) or space()}]"
    names = (space() + json.dumps(rng.choice(NAMES), ensure_ascii=rng.random() < 0.5) + space() for _ in items)
    return "{" + (",".join(map("{}:{}".format, names, items)) or space()) + "}"


def holder(record, field):
    """The object that has a field, or would get it, and the field's name there."""
    top, dot, rest = field.partition(".")
    is_nested = dot and field not in record and isinstance(record.get(top), dict)
    return holder(record[top], rest) if is_nested else (record, field)


@pytest.fixture
def lines():
    rng = random.Random(0)
    return [spelled(rng, kind="object") for _ in range(1500)]


@pytest.mark.parametrize("field", [*NAMES, "b.a", "a.b.a", "absent"])
def test_members_are_read_set_and_removed_as_in_a_dict(lines, field):
    column, changed = Texts.of(lines), np.arange(len(lines)) % 3 > 0
    places = [holder(json.loads(line), field) for line in lines]
    found = [json.loads(value) if value else ... for value in Objects(column).get(field).to_list()]
    assert found == [inner.get(name, ...) for inner, name in places]

    with_value = Objects(column).put(field, Texts.of(["[7]"] * len(lines)), changed).to_list()
    removed = without(column, field, changed).to_list()
    for line, is_changed, one, other in zip(lines, changed, with_value, removed, strict=True):
        record = json.loads(line)
        inner, name = holder(record, field)
        if is_changed:
            inner[name] = [7]
            assert list(json.loads(one).items()) == list(record.items())
            del inner[name]
            assert json.loads(other) == record
        else:
            assert one == other == line


def test_fields_come_in_order_of_first_appearance(lines):
    assert Objects(Texts.of(lines)).fields() == list({name: 0 for line in lines for name in json.loads(line)})


def test_strings_are_spelled_as_python_spells_them():
    rng = random.Random(1)
    texts = [text(rng) + text(rng) for _ in range(3000)]
    assert encode_column(Texts.of(texts)).to_list() == [json.dumps(one, ensure_ascii=False) for one in texts]
    assert strings_of(Texts.of(list(map(json.dumps, texts)))).to_list() == texts
