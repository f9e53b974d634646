import csv
import gzip
import io
import random

import pytest

from curator_core.datasets import DocumentDataset
from curator_core.errors import InputError
from curator_core.io import delimited, formats
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from tests.io.files import read_file

ROWS = [
    {"id": "007", "text": 'Line one, "quoted";\n\nline two\u2028é', "price": "1,50"},
    {"id": "9007199254740993", "text": " NaN ", "price": ""},
    {"id": "2024-01-02", "text": "", "price": "1e5"},
]


def spelled(rows=ROWS, **dialect):
    output = io.StringIO()
    csv.writer(output, **{"lineterminator": "\n", **dialect}).writerows([rows[0], *(row.values() for row in rows)])
    return output.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", spelled()),
        ("A.CSV", "\ufeff" + spelled(delimiter=";", lineterminator="\r\n")),
        ("a.csv", spelled().replace("\n", "\r\n").rstrip()),
        ("a.csv", spelled().replace("\n", "\r")),
        ("a.csv", "\ufeff" + spelled(quoting=csv.QUOTE_ALL)),
        ("a.csv", "sep=;\n" + spelled(delimiter=";")),
        ("a.csv", "\n" + spelled() + ",,\n\n  \n"),
        ("a.csv", spelled(lineterminator="~").replace("~", ",,\n")),
        ("a.csv", spelled(delimiter="\t")),
        ("a.tsv", spelled(delimiter="\t")),
        ("a.csv.gz", gzip.compress(spelled().encode("utf-8-sig"))),
    ],
    ids=range(11),
)
def test_a_spreadsheets_file_reads_as_the_clean_one(tmp_path, name, content):
    assert read_file(tmp_path / name, content) == (ROWS, [])


@pytest.mark.parametrize("delimiter", ",;\t")
def test_any_cells_survive_a_round_trip(tmp_path, delimiter):
    rng = random.Random(1)
    pieces = ['"', ",", ";", "\t", "\n", " ", "a", "à", "\x85", "\0", "😀", "\\"]
    rows = [{"id": str(n), "text": "".join(rng.choices(pieces, k=rng.randrange(8)))} for n in range(500)]
    assert read_file(tmp_path / "a.csv", spelled(rows, delimiter=delimiter), batch_bytes=100) == (rows, [])


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.tsv", 'id\ttext\n1\t"Hi," she said\n2\t"Whole"\n', ['"Hi," she said', '"Whole"']),
        ("a.tsv", 'id\ttext\n1\t"Open\n2\tnext\n', ['"Open', "next"]),
        ("a.csv", 'id, text\n1, "a, b"\n2, c\n', ["a, b", "c"]),
        ("a.csv", 'text\nOne, two; three\n""\n"Four\nfive"\n', ["One, two; three", "", "Four\nfive"]),
        ("a.csv", 'id,text\n1,"C:\\"\n2,"\\""hi\\"""\n', ["C:\\", '\\"hi\\"']),
        ("a.csv", "id,text\n", []),
        ("a.csv", "\ufeff\r\n", []),
    ],
)
def test_files_written_by_scripts_and_by_hand(tmp_path, name, content, texts):
    documents, unreadable = read_file(tmp_path / name, content)
    assert ([document["text"] for document in documents], unreadable) == (texts, [])


@pytest.mark.parametrize("header", ["text", "id,text", "text\tid", "id;text;n"])
def test_arrow_and_the_csv_module_read_alike(tmp_path, monkeypatch, header):
    rng, delimiter = random.Random(header), header.strip("idtexn")[:1] or ","
    odd = ['"a"b', 'a"b', "\udce9", "\0", "\x01", "\ufeff", " ", "", header, delimiter, "NA"]

    def cell():
        text = "".join(rng.choices(["a", "é", " ", "x" * 40, '""', "\n", "\r", "\r\n", delimiter], k=rng.randrange(5)))
        return rng.choice([f'"{text}"', "plain"])

    rows = [delimiter.join(cell() for _ in header.split(delimiter)) for _ in range(1000)] + [header]
    rows += [delimiter.join(rng.choices(odd, k=header.count(delimiter) + 1)) for _ in range(40)]
    rng.shuffle(rows)
    content = "".join(row + rng.choice(["\n", "\r\n", "\r", "\n\n"]) for row in [header, *rows]).rstrip()
    path = tmp_path / "a.csv"
    path.write_bytes(content.encode(errors="surrogateescape"))

    def outcome(batch_bytes):
        batches = list(formats.read(Request(Location.of(path), "a.csv", Span(0, 1), batch_bytes=batch_bytes)))
        rows = [pair for b in batches for pair in zip(b.numbers, b.records.table.to_pylist(), strict=True)]
        return rows, [bad for batch in batches for bad in batch.unreadable]

    parses, parse = [], delimited.parse_regular
    monkeypatch.setattr(delimited, "parse_regular", lambda *a, **k: parses.append(parse(*a, **k)) or parses[-1])
    results = outcome(100), outcome(700)
    assert sum(map(bool, parses)) > 20
    monkeypatch.setattr(delimited, "parse_regular", lambda *_, **__: None)
    assert results == (outcome(1 << 20),) * 2


def test_bad_rows_are_quarantined_with_their_lines(run, tmp_path):
    lines = [b"Export,", b"id,text", b'1,"two\nlines"', b"2", b"3,a,b", b"4,caf\xe9", b'5,"a"b', b"id,text", b"6,end"]
    (tmp_path / "a.csv").write_bytes(b"\n".join(lines))
    output = run([], tmp_path / "a.csv")
    assert output.kept == [{"id": "1", "text": "two\nlines"}, {"id": "6", "text": "end"}]
    assert [(bad["line"], bad["raw"], bad["cause"]) for bad in output.quarantine] == [
        (1, "Export,", "the line stands above the header"),
        (5, "2", "the row has 1 cells, but the header has 2"),
        (6, "3,a,b", "the row has 3 cells, but the header has 2"),
        (7, "4,caf\udce9", "byte 6 is not UTF-8 (save the file as UTF-8)"),
        (8, '5,"a"b', "a quoted cell does not end at its closing quote"),
        (9, "id,text", "the row repeats the header"),
    ]
    assert output.ledger["record"].tolist() == [1, 3, 5, 6, 7, 8, 9, 10]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('id,text\n1,a\n2,"open\n3,b\n4,c\n', "a quote opens on line 3"),
        ("id;kind;body\n1;text;a\n2;text;b\n", "'text' is missing.*'id', 'kind', 'body'"),
        ("text,id,text\na,1,b\n", "more than one column named 'text'"),
        (spelled().encode("utf-16"), "UTF-16"),
        (spelled().encode("utf-16-le"), "UTF-16"),
        (b"PK\x03\x04", "Excel workbook"),
        ("id,text\n1,café\n".encode("cp1252"), "no readable record.*not UTF-8"),
        ('id,text\n1,"a\\\\b,"\n2,"say \\"hi\\""\n', "line 3 writes a quote as .* Spark"),
        ('id,text\n1,a\n2,"say \\"hi\\"\nand, go"\n', "line 3 writes a quote as .* Spark"),
        ('id\ttext\n1\t"if x:\n\tpass"\n', "one cell or several rows"),
    ],
    ids=range(10),
)
def test_an_ambiguous_file_fails_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "a.csv", content)


def test_a_large_row_is_read_and_one_past_the_limit_is_passed_over(tmp_path):
    large, huge = "a" * 30_000_000, '2,"' + ("b" * (1 << 20) + "\n") * 70 + '"\n'
    documents, (bad,) = read_file(tmp_path / "a.csv", f"id,text\n1,{large}\n{huge}3,end\n4\n"[:-2])
    assert [len(document["text"]) for document in documents] == [len(large), 3]
    assert (bad.number, bad.offset, bad.length) == (3, len(large) + 11, len(huge))


def test_the_library_reads_files_with_different_columns(tmp_path):
    (tmp_path / "a.csv").write_text(",body\n0,one\n")
    (tmp_path / "b.tsv").write_text("body\tzip\ntwo\t01234\n")
    frame = DocumentDataset.read_csv(tmp_path).to_pandas()
    assert frame.fillna("-").to_dict("list") == {"column_1": ["0", "-"], "body": ["one", "two"], "zip": ["-", "01234"]}
