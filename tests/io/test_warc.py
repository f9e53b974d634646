import gzip
import struct
import sys

import pytest

from curator_core.datasets import DocumentDataset
from curator_core.errors import InputError, UsageError
from curator_core.io.compression import zstd
from tests.io.files import read_file
from tests.io.warcs import DATE, conversion, record, request, response, write_warc

HTML = "Content-Type: text/html"
PAGE = "<html><body><p>Привет, мир</p></body></html>"
CRAWL = [
    record(b"software: test", "warcinfo", content_type="application/warc-fields"),
    request("https://example.com/a"),
    response(PAGE, "<https://example.com/a>"),
    response(b"%PDF-1.4 \xff", "https://example.com/b.pdf", ["Content-Type: application/pdf"]),
    response("<html>Not found</html>", "https://example.com/c", status="404 Not Found"),
    record(b"<p>Saved</p>", "resource", "file:///saved.html", "text/html"),
    response(b"\x89PNG", warc_headers=["WARC-Identified-Payload-Type: image/png"]),
    record(b"fetchTimeMs: 3", "metadata", content_type="application/warc-fields"),
]


@pytest.mark.parametrize("name", ["crawl.warc", "CRAWL.WARC.gz"])
def test_pages_are_kept_and_every_other_record_is_counted(run, tmp_path, name):
    output = run([], write_warc(tmp_path / name, CRAWL))
    first = {"id": "<urn:test:response:https://example.com/a>", "url": "https://example.com/a", "date": DATE}
    assert output.kept[0] == {**first, "text": PAGE}
    assert output.texts == [PAGE, "<p>Saved</p>"]
    assert [output.summary[count] for count in ("read", "kept", "rejected", "quarantined")] == [8, 2, 6, 0]
    assert output.summary["rejected_by"] == {"WarcReader": 6}
    assert output.ledger["record"].tolist() == [1, 2, 3, 4, 5, 6, 7, 8]
    rules = ["warcinfo", "request", "", "not_html", "http_status", "", "not_html", "metadata"]
    assert output.ledger["rule"].fillna("").tolist() == rules


def test_the_library_reads_the_same_pages_and_counts_the_rest(tmp_path):
    write_warc(tmp_path / "a.warc.gz", CRAWL)
    write_warc(tmp_path / "b.warc.wet.gz", [conversion("Plain text\n")])
    write_warc(tmp_path / "c.warc", [request()])
    dataset = DocumentDataset.read_warc(tmp_path, text_field="content", add_filename=True)
    frame = dataset.to_pandas()
    assert frame["content"].tolist() == [PAGE, "<p>Saved</p>", "Plain text\n"]
    assert frame["file_name"].tolist() == ["a.warc.gz", "a.warc.gz", "b.warc.wet.gz"]
    assert dataset.skipped == {"warcinfo": 1, "request": 2, "not_html": 2, "http_status": 1, "metadata": 1}


def chunked(body):
    return b"".join(b"%x\r\n%s\r\n" % (len(part), part) for part in (body[:7], body[7:], b""))


@pytest.mark.parametrize(
    ("headers", "body"),
    [
        (['Content-Type: Text/HTML; charset="KOI8-R"'], PAGE.encode("koi8-r")),
        ([f"{HTML}; charset=iso-8859-1"], PAGE.encode()),
        ([f"{HTML}; charset=nonsense"], PAGE.encode("utf-8-sig")),
        ([f"{HTML}; charset=iso-2022-jp"], PAGE.encode("iso2022_jp")),
        ([HTML], PAGE.encode("utf-16")),
        ([], PAGE.encode()),
        ([HTML, "Transfer-Encoding: chunked"], chunked(PAGE.encode())),
        ([HTML, "content-encoding: gzip", "transfer-encoding: chunked"], chunked(gzip.compress(PAGE.encode()))),
        ([HTML, "Content-Encoding: gzip", "Transfer-Encoding: chunked"], PAGE.encode()),
        ([HTML, "Content-Encoding: utf-8", "Transfer-Encoding: chunked"], chunked(PAGE.encode())),
        ([HTML, "Content-Encoding: x-gzip"], gzip.compress(PAGE.encode())),
        ([f"{HTML}; charset=iso-8859-1"], PAGE.encode("utf-16")),
        ([f"{HTML}; charset=utf-16le"], PAGE.encode("utf-16-le")),
        ([f"{HTML}; charset=utf-16"], PAGE.encode()),
        ([f"{HTML}, text/html"], PAGE.encode()),
    ],
    ids=range(15),
)
def test_a_page_is_the_same_however_it_was_sent(tmp_path, headers, body):
    documents, unreadable = read_file(tmp_path / "a.warc", response(body, headers=headers))
    assert ([document["text"] for document in documents], unreadable) == ([PAGE], [])


def test_a_page_may_name_its_own_encoding_or_end_within_a_character(tmp_path):
    pages = {name: f'<meta charset="{name}"><p>日本</p>' for name in ("gb2312", "iso-2022-jp")}
    records = [response(page.encode(name)) for name, page in pages.items()]
    records += [response("<p>né".encode()[:-1], headers=[f"{HTML}; charset=utf-8"])]
    records += [response("<p>été".encode()[:-1], headers=[f"{HTML}; charset=iso-8859-1"])]
    documents, _ = read_file(write_warc(tmp_path / "a.warc", records))
    assert [document["text"] for document in documents] == [*pages.values(), "<p>n\ufffd", "<p>ét\ufffd"]


def test_other_files_that_a_server_calls_html_are_no_pages(tmp_path):
    bodies = [b"%PDF-1.4\n1 0 obj <<", b"\x89PNG\r\n\x1a\n", gzip.compress(PAGE.encode()), "\0\0\0" + PAGE]
    documents, (bad,) = read_file(write_warc(tmp_path / "a.warc", map(response, bodies)))
    assert [document["text"] for document in documents] == bodies[3:]
    assert bad.number == 3 and "gzip data" in bad.cause


@pytest.mark.parametrize("header", [b"", b"Content-Type: Application/HTTP\r\n"])
def test_http_headers_never_become_text(tmp_path, header):
    content = response(PAGE).replace(b"Content-Type: application/http; msgtype=response\r\n", header)
    assert read_file(tmp_path / "a.warc", content)[0][0]["text"] == PAGE


@pytest.mark.parametrize("stored", [bytes, zstd.compress])
def test_a_zstd_file_may_bring_its_dictionary(tmp_path, stored):
    dictionary = zstd.train_dict([response(str(number) * 50) for number in range(300)], 2000)
    frame = stored(dictionary.dict_content)
    content = struct.pack("<II", 0x184D2A5D, len(frame)) + frame
    content += b"".join(zstd.compress(entry, zstd_dict=dictionary) for entry in CRAWL)
    assert read_file(tmp_path / "a.warc.zst", content) == read_file(write_warc(tmp_path / "a.warc", CRAWL))


def test_a_record_that_cannot_be_decoded_is_quarantined_as_it_was(run, tmp_path):
    bad = [
        response(b"\x01\x02 not gzip", headers=[HTML, "Content-Encoding: gzip"]),
        conversion(b"caf\xe9"),
        response(PAGE, headers=[HTML, "Cookie: " + "x" * (2 << 20)]),
    ]
    output = run([], write_warc(tmp_path / "a.warc.gz", [*bad, response(PAGE)]))
    assert output.texts == [PAGE]
    assert [entry["raw"].encode(errors="surrogateescape") + b"\r\n\r\n" for entry in output.quarantine] == bad
    causes = [entry["cause"] for entry in output.quarantine]
    assert "Content-Encoding" in causes[0] and "not UTF-8" in causes[1] and "HTTP headers" in causes[2]


def test_a_page_past_the_limit_is_unreadable_but_a_large_video_is_just_no_page(tmp_path):
    huge = b"a" * (65 << 20)
    records = [
        response(huge),
        response(huge, headers=["Content-Type: video/mp4"]),
        response(gzip.compress(huge, 1), headers=[HTML, "Content-Encoding: gzip"]),
        response(PAGE),
    ]
    documents, unreadable = read_file(write_warc(tmp_path / "a.warc", records))
    assert [document["text"] for document in documents] == [PAGE]
    assert [(bad.number, "64 MiB" in bad.cause) for bad in unreadable] == [(1, True), (3, True)]
    assert (unreadable[0].offset, unreadable[0].length) == (0, len(records[0]) - 4)


@pytest.mark.parametrize("last", [response(PAGE), request(), conversion("Some text")], ids=["page", "request", "wet"])
def test_a_file_cut_anywhere_within_a_record_fails(tmp_path, last):
    for length in range(1, len(last) - 4):
        with pytest.raises(InputError, match=r"a\.warc is truncated or corrupt at record 2"):
            read_file(tmp_path / "a.warc", response(PAGE) + last[:length])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.warc.gz", gzip.compress(response(PAGE) * 50)[:-9], "truncated or corrupt"),
        ("a.warc", response(PAGE) + b"junk\r\n" + response(PAGE), "corrupt at record 2"),
        ("a.warc", gzip.compress(response(PAGE)), "holds gzip data"),
        ("a.wet", b"<html>Access denied</html>", "not a WARC file"),
    ],
    ids=range(4),
)
def test_a_damaged_file_fails_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / name, content)


def test_batches_do_not_change_the_pages(tmp_path):
    path = write_warc(tmp_path / "a.warc.gz", CRAWL * 3)
    assert read_file(path, batch_bytes=1) == read_file(path)
    assert read_file(tmp_path / "empty.warc.gz", gzip.compress(b"")) == ([], [])


def test_a_missing_library_is_named_before_any_work(run, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "fastwarc", None)
    with pytest.raises(UsageError, match=r"Reading \.warc files needs fastwarc.*\[crawl\]"):
        run([], write_warc(tmp_path / "a.warc", CRAWL), tmp_path / "out")
    assert not (tmp_path / "out").exists()
