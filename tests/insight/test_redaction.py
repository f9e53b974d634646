"""Where the recipe redacts, no command shows what it would have removed."""

import json

import pytest

from tests.io.warcs import article, request, response, write_warc
from tests.support import write_jsonl

MASK = """
from curator_core.modifiers import DocumentModifier

class MaskNames(DocumentModifier):
    redacts = True

    def modify_document(self, text):
        return text.replace("Rumpelstiltskin", "[NAME]")
"""


@pytest.fixture
def shown(command, report, tmp_path):
    """All that the four commands show of a run, by command."""

    def show(output, corpus, name, *options):
        results = {
            "preview": command("preview", tmp_path / "recipe.yaml", corpus),
            "why": command("why", output.path, name, "--text", *options),
            "rejected": command("rejected", output.path, *options),
        }
        assert [result.code for result in results.values()] == [0, 0, 0]
        return {"report": report(output, *options)} | {name: r.out + r.err for name, r in results.items()}

    return show


def test_rejected_documents_ids_and_cleaners_are_redacted(run, shown, tmp_path):
    short, long = "Mail zelda@mail.org", "Please Write to zelda@mail.org, any day"
    # The address would be cut in two by the end of an excerpt.
    cut = ["x" * length + " zelda@mail.org" for length in (190, 590)]
    records = [{"id": f"zelda{n}@mail.org", "text": text} for n, text in enumerate([short, long, long, *cut])]
    corpus = write_jsonl(tmp_path / "in.jsonl", [*records, {"zelda@mail.org": "zelda"}])
    steps = "WordCountFilter: {min_words: 3}, ExactDuplicates, NormalizeCharacters, PiiRedactor"
    output = run(f"steps: [{steps}]", corpus)
    for name, text in shown(output, corpus, "in.jsonl:3").items():
        assert "zelda" not in text.lower() and "[EMAIL]" in text, name


def test_what_only_a_cleaner_uncovers_is_redacted_too(run, shown, tmp_path):
    page = article(["Write to zelda&#64;mail.org today, and you will have an answer by tomorrow."]).encode()
    corpus = write_warc(tmp_path / "in.warc", [request(), response(page)])
    steps = "ExtractText: {extractor: resiliparse}, WordCountFilter: {min_words: 9000}, PiiRedactor"
    output = run(f"steps: [{steps}]", corpus)
    texts = shown(output, corpus, "in.warc:2")
    for name, text in texts.items():
        assert "zelda" not in text and "[EMAIL]" in text, name
    assert texts["report"].index("WarcReader") < texts["report"].index("ExtractText")


def test_html_in_a_field_of_its_own_is_redacted_or_dropped(run, shown, tmp_path):
    pages = [article([f"Write to zelda{at}mail.org today, and you will have an answer."]) for at in ("@", "&#64;")]
    corpus = write_jsonl(tmp_path / "in.jsonl", [{"html": page} for page in pages])
    steps = "ExtractText: {extractor: resiliparse, html_field: html}, WordCountFilter, PiiRedactor"
    texts = shown(run(f"steps: [{steps}]", corpus), corpus, "in.jsonl:2")
    assert not [name for name, text in texts.items() if "zelda" in text]
    assert "[EMAIL]" in texts["report"] and "[EMAIL]" in texts["preview"]
    assert len(texts["rejected"].splitlines()) == 2 and "<p>" not in texts["rejected"]


def test_a_redactor_that_may_not_run_withholds_all_text(run, command, report, shown, tmp_path):
    (tmp_path / "mask.py").write_text(MASK)
    corpus = write_jsonl(tmp_path / "in.jsonl", [{"id": "Rumpelstiltskin", "text": "I am Rumpelstiltskin"}])
    output = run("plugins: [mask.py]\nsteps: [WordCountFilter, MaskNames]", corpus)

    page, story = report(output), command("why", output.path, "in.jsonl:1", "--text")
    assert "Text is withheld" in page and "withheld" in story.err
    assert "Rumpel" not in page + story.out + story.err
    refused = command("rejected", output.path)
    assert (refused.code, refused.out) == (2, "") and "--recipe" in refused.err

    for name, text in shown(output, corpus, "in.jsonl:1", "--recipe", tmp_path / "recipe.yaml").items():
        assert "Rumpel" not in text and "I am [NAME]" in text, name


def test_editing_the_recipe_does_not_undo_its_redaction(run, command, tmp_path):
    output = run("steps: [WordCountFilter, PiiRedactor]", write_jsonl(tmp_path / "in.jsonl", ["zelda@mail.org"]))
    (tmp_path / "recipe.yaml").write_text("steps: [WordCountFilter, PiiRedactor: {kinds: iban}]")
    for options in (), ("--recipe", tmp_path / "recipe.yaml"):
        assert json.loads(command("rejected", output.path, *options).out)["text"] == "[EMAIL]"
