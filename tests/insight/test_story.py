import re

import pytest

from tests.support import write_jsonl

RECIPE = "steps: [WordCountFilter: {min_words: 3}, ExactDuplicates, WordCountFilter: {min_words: 1, max_words: 9}]"
NASTY = "\x1b[2J[red]x[/red]\x9b"


@pytest.fixture
def output(run, tmp_path):
    records = [("kept", "one two three"), ("twin", "one"), ("copy", "one two three"), (NASTY, NASTY), (7, "a b c d")]
    write_jsonl(tmp_path / "in/a.jsonl", [*({"id": name, "text": text} for name, text in records), {"secret": 1}])
    write_jsonl(tmp_path / "in/b.jsonl", [{"id": "twin", "text": "w " * 10}])
    return run(RECIPE, tmp_path / "in")


def test_stories(output, command, tmp_path):
    def why(*arguments):
        result = command("why", output.path, *arguments)
        assert result.code == 0
        return re.sub(" +", " ", result.out)

    twins = why("twin")
    assert "twin was rejected by WordCountFilter\n" in twins and "rejected by WordCountFilter_2\n" in twins
    assert f"{tmp_path}/in/a.jsonl, record 2" in twins and f"{tmp_path}/in/b.jsonl, record 1" in twins
    assert "WordCountFilter 1 at least 3 and at most 100,000 rejected" in twins
    assert "ExactDuplicates not reached" in twins and "2 documents have this id" in twins
    assert "It duplicates kept, with similarity 1" in why("copy")
    assert why("a.jsonl:5") == why("7") and why("7").startswith("7 was kept")
    assert why("kept", "--text").endswith("\none two three\n")
    unreadable = why("a.jsonl:6", "--text")
    assert "quarantined: the field 'text' is missing" in unreadable and "secret" not in unreadable
    assert why(NASTY, "--text").count(r"\x1b[2J[red]x[/red]\x9b") == 2

    absent = command("why", output.path, "nobody")
    assert absent.code == 1 and "No document" in absent.err
    write_jsonl(tmp_path / "in/a.jsonl", ["another document"])
    changed = command("why", output.path, "kept", "--text")
    assert "another" not in changed.out and "has changed" in changed.err
