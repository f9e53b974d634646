import re
from pathlib import Path

import pytest

from tests.support import write_jsonl

PAGE = (Path(__file__).parents[2] / "docs/reports.md").read_text()


def test_the_ledger_queries_give_what_they_say(run, tmp_path, monkeypatch):
    duckdb = pytest.importorskip("duckdb")
    write_jsonl(tmp_path / "in/a.jsonl", ["w " * count for count in (10, 45, 60, 60)])
    write_jsonl(tmp_path / "in/deeper/b.jsonl", ["w " * count for count in (60, 70)])
    run("steps: [WordCountFilter, ExactDuplicates]", tmp_path / "in", tmp_path / "out")
    monkeypatch.chdir(tmp_path)

    names = {}
    exec(re.search("```python\n(.*?)```", PAGE, re.DOTALL)[1], names)
    assert names["removed_by_step"].to_dict() == {"ExactDuplicates": 2, "WordCountFilter": 2}
    assert names["share_kept_by_file"].to_dict() == {"a.jsonl": 0.25, "deeper/b.jsonl": 0.5}
    assert names["near_misses"].tolist() == ["a-1"]

    connection = duckdb.connect()
    statements = re.search("```sql\n(.*?);\n```", PAGE, re.DOTALL)[1].split(";")
    _, rules, copies, limit = (connection.execute(statement).fetchall() for statement in statements)
    assert sorted(rules) == [("ExactDuplicates", None, 2, 240), ("WordCountFilter", None, 2, 110)]
    assert (copies, limit) == ([("a-2", 2, 1.0)], [(10,)])
