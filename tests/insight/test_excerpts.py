import pytest

from curator_core.insight.excerpts import compare, glimpse


def marked(pieces):
    return [text for text, is_changed in pieces if is_changed]


def test_a_change_marks_only_what_differs():
    lines = "A line that stays as it is.\n" * 50
    change = compare(f"{lines}Menu\nIt stays.\nSo does most of this.", f"{lines}It stays.\nSo does all of this.", 200)
    assert (marked(change.before), marked(change.after)) == (["Menu\n", "most"], ["all"])
    assert change.before[0] == ("…", False)
    assert compare(lines, lines, 200) is None


@pytest.mark.parametrize("unit", ["a ", "a\n", "a"])
def test_views_of_endless_repetition_are_short(unit):
    before = unit * 1_000_000
    change = compare(before, before.replace("a", "a-"), 200)
    assert all(100 < sum(len(text) for text, _ in side) <= 202 for side in (change.before, change.after))
    assert len(glimpse(before, 200)) <= 201


def test_a_glimpse_gets_past_a_pages_menu():
    page = "Home\n\n  About\n" * 50 + "The article itself. " * 200
    assert glimpse(page, 200).startswith("Home ↵ About") and "The article itself." in glimpse(page, 200)
