import html
import os
import re
import shlex

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core.insight import sample
from curator_core.insight.finished import FinishedRun
from curator_core.insight.tallies import Tallies
from tests.support import write_jsonl

RECIPE = "steps: [WordCountFilter: {min_words: 10}]"
PLUGIN = """
from pathlib import Path
from curator_core.modifiers import DocumentModifier

Path(__file__).with_name("imported").touch()

class Shout(DocumentModifier):
    def modify_document(self, text):
        return text.upper()
"""


def documents(count=30):
    return [" ".join([f"doc{n}"] * n) for n in range(1, count + 1)]


def part(page, start, end):
    """The text between two pieces of markup."""
    inner = page.partition(start)[2].partition(">")[2].partition(end)[0]
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", inner)).split())


def test_examples_are_the_nearest_on_each_side_of_a_limit(run, report, tmp_path):
    page = report(run(RECIPE, write_jsonl(tmp_path / "in.jsonl", documents())))
    assert set(re.findall(r"doc\d+", part(page, 'class="inside"', 'class="outside"'))) == {"doc10", "doc11"}
    assert set(re.findall(r"doc\d+", part(page, 'class="outside"', "</details>"))) == {"doc9", "doc8"}
    assert "Covers the 30 documents that reached WordCountFilter" in page


def test_languages_domains_and_lengths_before_and_after(run, report, tmp_path):
    records = [{"text": "long " * 40, "url": "https://ann:secret@WWW.Good.example:8/a", "lang": "en"}] * 3
    records += [{"text": "короткий", "url": "http://spam.example"}]
    page = report(run(RECIPE, write_jsonl(tmp_path / "in.jsonl", records)))
    assert "en 3 3 Cyrillic script 1 0" in part(page, 'id="languages"', "</table>")
    assert "good.example 3 3 spam.example 1 0" in part(page, 'id="domains"', "</table>")
    assert "under 100 B 1 0 100 B to 300 B 3 3" in part(page, 'id="lengths"', "</table>")


def test_languages_are_those_that_the_recipe_found(run, report, tmp_path):
    models = pytest.importorskip("tests.fasttext_models")
    corpus = write_jsonl(tmp_path / "in.jsonl", [models.SENTENCES[language] for language in ("de", "de", "fr")])
    output = run(f"steps: [LanguageFilter: {{languages: fr, model: {models.train(tmp_path / 'model')}}}]", corpus)
    assert "de 2 0 fr 1 1" in part(report(output), 'id="languages"', "</table>")


def test_a_cleaner_that_compares_documents_sees_only_those_that_reached_it(run, report, tmp_path):
    texts = [*(f"Menu\nArticle number {n}" for n in range(3)), *["Rare"] * 3, "Rare\nAnother article"]
    recipe = "steps: [WordCountFilter: {min_words: 2}, RepeatedLineRemover: {max_documents: 2}]"
    page = report(run(recipe, write_jsonl(tmp_path / "in.jsonl", texts)))
    assert re.findall(r"<del>(\w+)", page) == ["Menu"] * 3


def test_faults_are_grouped_by_cause_and_quote_nothing(run, report, tmp_path):
    good = write_jsonl(tmp_path / "in/good.jsonl", [*documents(), {"secret one": 1}, {"secret two": 2}])
    good.write_bytes(good.read_bytes() + b'{"text": "secret \xff"}\n{"text": "secret", \n')
    write_jsonl(tmp_path / "in/other.jsonl", [{"secret": 1}])
    for name in "ab":
        (tmp_path / f"in/{name}.jsonl.gz").write_text("secret")
    page = report(run(RECIPE, tmp_path / "in"))
    quarantined = part(page, 'id="quarantined"', "</table>")
    assert "2 the field 'text' is missing good.jsonl:31" in quarantined
    assert "1 a byte is not UTF-8 good.jsonl:33" in quarantined
    assert "2 (the file) holds plain text" in part(page, 'id="failed"', "</table>")
    assert "3 shards" in page and "secret" not in page


def test_largest_groups_are_counted_across_shards(run, report, tmp_path):
    for name in "ab":
        write_jsonl(tmp_path / f"in/{name}.jsonl", ["twice", "often", "often", "often", f"once {name}"])
    output = run("steps: [ExactDuplicates]", tmp_path / "in")
    finished = FinishedRun(output.path)
    copies = Tallies(finished, None).copies
    assert [(g.survivor, g.copies) for g in copies.largest_groups(finished, 5)] == [("a-1", 5), ("a-0", 1)]
    assert [g.survivor for g in copies.largest_groups(finished, 1)] == ["a-1"]
    assert re.search("5 a-1 ExactDuplicates .* often", part(report(output), 'id="duplicates"', "</table>"))


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_changed_or_lost_input_gives_no_examples(run, report, tmp_path, suffix):
    corpus = tmp_path / f"in.{suffix}"

    def write(texts):
        if suffix == "jsonl":
            write_jsonl(corpus, texts)
        else:
            pq.write_table(pa.table({"text": texts}), corpus)

    write(documents())
    output = run(RECIPE, corpus)
    os.utime(corpus, (0, 0))
    assert "doc10 doc10" in report(output)
    write([text.replace("doc", "new") for text in documents()])
    page = report(output)
    assert "has changed since the run" in page and "new10" not in page
    corpus.unlink()
    page = report(output)
    assert "is gone" in page and "Drops 9 of 30 documents" in part(page, 'class="verdict"', "</p>")


def test_plugins_run_only_when_the_recipe_is_given(run, report, cli, tmp_path):
    (tmp_path / "steps.py").write_text(PLUGIN)
    output = run("plugins: [steps.py]\nsteps: [Shout]", write_jsonl(tmp_path / "in.jsonl", ["quiet words"]))
    (tmp_path / "imported").unlink()
    assert cli("report", output.path).returncode == 0
    assert not (tmp_path / "imported").exists()
    assert "--recipe RECIPE" in (output.path / "report.html").read_text()
    assert "<ins>QUIET WORDS</ins>" in report(output, "--recipe", tmp_path / "recipe.yaml")
    (tmp_path / "steps.py").write_text(PLUGIN.replace("upper", "title"))
    page = report(output, "--recipe", tmp_path / "recipe.yaml")
    assert "is not as it was in the run" in page and "Quiet" not in page


def test_the_recipe_shown_repeats_the_run_after_the_file_is_lost(run, report, tmp_path):
    corpus = write_jsonl(tmp_path / "my input.jsonl", [text.title() for text in documents()])
    recipe = "steps: [WordCountFilter: {max_words: 25}, NormalizeCharacters: {special_tokens: ['[A]']}]"
    output = run(recipe, corpus, overrides=["WordCountFilter.min_words=7"])
    (tmp_path / "recipe.yaml").unlink()
    page = report(output)
    assert "<del>Doc7" in page
    command, shown = (html.unescape(re.search(f'id="{n}">([^<]*)', page)[1]) for n in ("command", "recipe"))
    assert shlex.split(command.replace("\\\n", ""))[3:6] == [str(corpus), "--set", "WordCountFilter.min_words=7"]
    assert run(shown, corpus).kept_bytes == output.kept_bytes
    assert f"pyarrow&nbsp;{pa.__version__}" in page


def test_a_large_run_is_sampled_for_examples_but_counted_in_full(run, report, tmp_path, monkeypatch):
    monkeypatch.setattr(sample, "SAMPLE_ROWS", 10)
    for name in "ab":
        write_jsonl(tmp_path / f"in/{name}.jsonl", documents())
    page = report(run(RECIPE, tmp_path / "in"))
    assert "a sample of 10 documents in 2 shards" in page
    assert "Drops 18 of 60 documents" in part(page, 'class="verdict"', "</p>")


@pytest.mark.parametrize(
    ("recipe", "texts"), [(RECIPE, []), ("steps: []", ["a"]), (RECIPE[:-1] + ", WordCountFilter]", [""])]
)
def test_runs_with_nothing_to_show(run, report, tmp_path, recipe, texts):
    page = report(run(recipe, write_jsonl(tmp_path / "in.jsonl", texts)))
    assert part(page, 'id="totals"', "</div>").startswith(f"Read {len(texts)} ")


def test_inputs_and_output_may_lie_in_an_object_store(run, command, tmp_path):
    store, bucket = fsspec.filesystem("memory"), f"memory://{tmp_path.name}"
    store.pipe(f"{bucket}/in.jsonl", write_jsonl(tmp_path / "in.jsonl", documents()).read_bytes())
    run(RECIPE, f"{bucket}/in.jsonl", f"{bucket}/out")
    assert command("report", f"{bucket}/out").code == 0
    assert b"doc10 doc10" in store.cat(f"{bucket}/out/report.html")
    assert "doc3 doc3 doc3" in command("why", f"{bucket}/out", "in-2", "--text").out
    assert len(command("rejected", f"{bucket}/out").out.splitlines()) == 9


def test_a_folder_that_is_no_output_is_refused(command, tmp_path):
    result = command("report", tmp_path)
    assert result.code == 2 and "not the output folder" in result.err
