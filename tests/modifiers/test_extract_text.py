import sys

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from curator_core import Sequential
from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError
from curator_core.modifiers import ExtractText, extract_text, extractor_child
from curator_core.modifiers.extractor_process import borrowed, command_for
from tests.io.warcs import article, conversion, response, write_warc
from tests.support import write_jsonl

PARAGRAPHS = [
    "The harbour at Ålesund reopened on Monday, after a winter of repairs that kept the fishing fleet away.",
    "Crews rebuilt the outer wall with stone from the old quarry, and deepened the channel by two metres.",
]
EXTRACTORS = ["trafilatura", "resiliparse"]
FAULTY_EXTRACTOR = """
import ctypes, re, runpy, sys, time
def extract(page):
    print("chatter")
    if "spin" in page: re.match("(a+)+b", "a" * 99)
    if "sleep" in page: time.sleep(99)
    if "crash" in page: ctypes.string_at(0)
    if "raise" in page: raise RecursionError
    return page[3:]
runpy.run_path(sys.argv[1])["serve"](extract)
"""


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_a_crawl_gives_its_articles_and_no_markup(run, tmp_path, extractor):
    quoting = "Close the tag with </div> and <b>save</b>."
    records = [response(article(PARAGRAPHS)), response("<html><script>x = 1</script></html>"), conversion(quoting)]
    output = run([ExtractText(extractor)], write_warc(tmp_path / "a.warc.gz", records))
    assert [line for line in output.texts[0].split("\n") if line] == PARAGRAPHS
    assert output.texts[1:] == [quoting]
    assert list(output.kept[0]) == ["id", "url", "date", "text"]
    assert output.ledger["rule"].fillna("").tolist() == ["", "no_text", ""]


@pytest.mark.parametrize("extractor", EXTRACTORS)
def test_the_library_takes_pages_fragments_and_plain_text_from_another_field(extractor):
    pages = [f"<p>{PARAGRAPHS[0]}</p>", None, "", "if a < b,\n  write to <me@example.com>", article(PARAGRAPHS[1:])]
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"html": pages}, index=range(10, 15)))
    frame = ExtractText(extractor, html_field="html")(dataset).to_pandas()
    assert frame.to_dict() == {"text": {10: PARAGRAPHS[0], 13: pages[3], 14: PARAGRAPHS[1]}}


@pytest.mark.parametrize("format", ["jsonl", "parquet"])
def test_the_html_field_is_not_carried_into_kept(run, tmp_path, format):
    path = write_jsonl(tmp_path / "a.jsonl", [{"id": "a", "html": article(PARAGRAPHS[:1])}])
    (kept,) = run([ExtractText("resiliparse", html_field="html")], path, format=format).kept
    assert kept["text"] == PARAGRAPHS[0]
    assert "<" not in str(kept)


def test_the_text_field_is_no_html_field():
    with pytest.raises(UsageError, match="Leave html_field out"):
        ExtractText(html_field="content").check_after([], "content")


def test_a_page_that_hangs_or_crashes_the_extractor_is_rejected_alone(run, tmp_path, monkeypatch):
    command = sys.executable, "-c", FAULTY_EXTRACTOR, extractor_child.__file__
    monkeypatch.setattr(extract_text, "command_for", lambda _: command)
    pages = ["one", "spin", "two", "crash", "raise", "three", "sleep", "four"]
    output = run([ExtractText(timeout=0.05)], write_jsonl(tmp_path / "a.jsonl", [f"<p>{page}" for page in pages]))
    assert output.texts == ["one", "two", "three", "four"]
    assert output.ledger["rule"].dropna().tolist() == ["timeout", "crash", "error", "timeout"]


def test_a_real_page_that_takes_quadratic_time_is_cut_short(run, tmp_path):
    pages = ["<div>" * 190_000, article(PARAGRAPHS[:1])]
    output = run([ExtractText("resiliparse", timeout=0.2)], write_jsonl(tmp_path / "a.jsonl", pages))
    assert output.texts == PARAGRAPHS[:1]
    assert output.ledger["rule"][0] == "timeout"


def test_a_page_of_30_mb_is_extracted():
    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": [article(PARAGRAPHS * 140_000)]}))
    (text,) = ExtractText("resiliparse")(dataset).to_pandas()["text"]
    assert text.count(PARAGRAPHS[1]) == 140_000


def test_no_page_is_blamed_for_an_extractor_that_was_killed_from_outside():
    with borrowed(command_for("resiliparse")) as process:
        assert process.extract(b"<p>one</p>", 5) == b"one"
        process._child.kill()
        assert process.extract(b"<p>two</p>", 5) == b"two"


def test_an_extractor_that_cannot_start_is_an_error_and_no_rejection():
    with pytest.raises(ChildProcessError, match="did not start"), borrowed(command_for("nothing")) as process:
        process.extract(b"<p>one</p>", 5)


def test_mistakes_are_named_before_any_work(monkeypatch):
    with pytest.raises(UsageError, match="Did you mean 'resiliparse'"):
        ExtractText("resilparse")
    with pytest.raises(UsageError, match="positive"):
        ExtractText(timeout=0)
    monkeypatch.setitem(sys.modules, "trafilatura", None)
    with pytest.raises(UsageError, match=r"ExtractText needs trafilatura.*\[crawl\]"):
        ExtractText().check()


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_nested_html_field_is_dropped(run, tmp_path, suffix):
    records = [{"text": "", "page": {"html": "some words", "n": 1}, "raw": {"html": "other words"}}]
    path = write_jsonl(tmp_path / "in.jsonl", records).with_suffix(f".{suffix}")
    pq.write_table(pa.Table.from_pylist(records), tmp_path / "in.parquet")
    steps = Sequential([ExtractText("resiliparse", field) for field in ("page.html", "raw.html")])
    read = DocumentDataset.read_json if suffix == "jsonl" else DocumentDataset.read_parquet
    # Parquet can't hold an object without fields.
    expected = [{"text": "other words", "page": {"n": 1}} | ({"raw": {}} if suffix == "jsonl" else {})]
    assert run(steps, path).kept == expected
    assert steps(read(path)).to_pandas().to_dict("records") == expected
