"""Damaged files through the project's parsers. Each is read rightly, or refused with one of the project's errors."""

import csv
import gzip
import io
import itertools
import json
import re
from contextlib import suppress
from unittest.mock import patch

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from curator_core.data.texts import Texts
from curator_core.errors import InputError, UsageError
from curator_core.filters import BlockedWordsFilter, DomainFilter
from curator_core.filters.fasttext_file import read_model
from curator_core.filters.fasttext_model import Classifier
from curator_core.filters.token_counts import token_counter
from curator_core.io import formats
from curator_core.io.arrow_output import to_table
from curator_core.io.json_output import json_lines
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location
from tests.fasttext_models import train
from tests.fuzz.texts import fenced
from tests.io.warcs import conversion, record, request, response
from tests.piece_models import library_ids, trained

_TEXTS = ["", "The river rose,  ﬁve ① <x> é\u0301 丏😀\0 on a.example", "das Wetter\nist schön ", "a" * 300]
_WORDS = [
    *(bytes([byte]) for byte in b'\0\t\n\r "#,:;[\\]{|}\x7f\x80\xc3\xff'),
    *rb'\" \\ \u \ud83d \ude00 "text": null NaN -1e5 text sep=; <html> chunked'.split(),
    *(b"\xef\xbb\xbf", b"\r\n", b"\xff\xff\xff\x7f", b"\xff" * 4, b"\0" * 4, b"x" * 61),
]
_versions = itertools.count()


def mutated(content, rng):
    """Half of the changes leave the rest in place, as a binary format needs, and half fall on the header."""
    data = bytearray(content)
    for _ in range(rng.choice([1, 1, 2, 4])):
        at, other = (rng.randrange(min(len(data), rng.choice([100, len(data)])) + 1) for _ in range(2))
        new = rng.choice([rng.choice(_WORDS), rng.choice(_WORDS), rng.randbytes(1), b"", data[other : other + 20]])
        data[at : at + rng.choice([len(new), len(new), 0, rng.randrange(9)])] = new
    return bytes(data)


def _batches(path, content, **options):
    """All that the reader gave, and whether it got to the end."""
    path.write_bytes(content)
    batches = []
    with suppress(InputError):
        for batch in formats.read(Request(Location.of(path), path.name, Span(0, len(content)), **options)):
            batch.texts().to_arrow().validate(full=True)
            batches.append(batch)
        return batches, True
    return batches, False


def _records(batches):
    kept = [pair for b in batches for pair in zip(b.numbers[b.rows].tolist(), b.texts().to_list(), strict=True)]
    return kept, [bad.number for batch in batches for bad in batch.unreadable]


def _read(path, content):
    """The batches of a file that is not refused. Their size makes no difference, and they can be written."""
    (whole, is_read), (small, is_also_read) = _batches(path, content), _batches(path, content, batch_bytes=90)
    assert is_read == is_also_read
    if not is_read:
        return None
    assert _records(whole) == _records(small)
    for batch in whole:
        to_table(batch).validate(full=True)
    return whole


def _parsed(line):
    return json.loads(line, parse_int=str, parse_float=str, parse_constant=str)


def _json_record(line):
    with suppress(ValueError, RecursionError):
        value = json.loads(line.decode(), parse_int=float)
        if isinstance(value, dict) and isinstance(value.get("text"), str) and "".join(value).encode():
            return _parsed(line.decode())
    return None


def _mended(text):
    return re.sub("[\ud800-\udfff]", "\ufffd", text)


def jsonl(content, folder):
    batches = _read(folder / "a.jsonl", content)
    lines = [re.sub(rb"\A(\xef\xbb\xbf)*", b"", line).strip(b" \t\r") for line in content.split(b"\n")]
    records = {number: _json_record(line) for number, line in enumerate(lines, 1) if line}
    good = {number: fields for number, fields in records.items() if fields}
    if batches is None:
        return
    texts = [(number, _mended(fields["text"])) for number, fields in good.items()]
    assert _records(batches) == (texts, sorted(records.keys() - good.keys()))

    for batch in batches:
        expected = [good[number] for number in batch.numbers.tolist()]
        assert bytes(json_lines(batch)) == b"".join(lines[number - 1] + b"\n" for number in batch.numbers)
        new = Texts.of([f'{text}"\n' for text in batch.texts().to_list()])
        batch.set("text", new)
        batch.set("meta.new", new)
        batch.drop("id")
        for fields, text in zip(expected, new.to_list(), strict=True):
            is_nested = isinstance(fields.get("meta"), dict) and "meta.new" not in fields
            (fields["meta"] if is_nested else fields).update({"new" if is_nested else "meta.new": text})
            fields["text"] = text
            fields.pop("id", None)
        assert [_parsed(line.decode()) for line in bytes(json_lines(batch)).split(b"\n")[:-1]] == expected


def delimited(content, folder):
    """Arrow and the csv module give the same cells, line numbers and quarantine."""

    def outcome(name):
        batches = _read(folder / name, content)
        rows = [pair for b in batches or () for pair in zip(b.numbers.tolist(), to_table(b).to_pylist(), strict=True)]
        return batches is None, rows, [bad for batch in batches or () for bad in batch.unreadable]

    for name in "a.csv", "a.tsv":
        with patch("curator_core.io.delimited.parse_regular", return_value=None):
            expected = outcome(name)
        assert outcome(name) == expected


def csv_cells(content, folder):
    """Whatever a spreadsheet's cells hold, they come back."""
    cells = content.decode(errors="ignore").replace("\r", "").split("|")
    rows = [[str(number), cell, cell[:2]] for number, cell in enumerate(cells)]
    for delimiter in ",;\t":
        written = io.StringIO()
        csv.writer(written, delimiter=delimiter).writerows([["id", "text", "start"], *rows])
        batches, is_read = _batches(folder / "a.csv", written.getvalue().encode())
        # Lines within a cell can pass for rows of a tab-separated file, which is then refused.
        assert is_read or (delimiter == "\t" and any("\n" in cell for cell in cells))
        assert not is_read or [list(row.values()) for b in batches for row in to_table(b).to_pylist()] == rows


def warc(content, folder):
    if batches := _read(folder / "a.warc", content):
        numbers = [number for batch in batches for number in batch.numbers.tolist()] + _records(batches)[1]
        assert sorted(numbers) == list(range(1, len(numbers) + 1))


def http(content, folder):
    """A sound WARC file is read to its end, whatever a server sent."""
    kept, _ = _records(_read(folder / "a.warc", record(content) + response("<p>last")))
    assert kept[-1] == (2, "<p>last")
    _read(folder / "a.html", content)


def parquet(content, folder):
    _batches(folder / "a.parquet", content)


def _new_file(content, folder):
    """Models and lists are loaded once for each path."""
    version = next(_versions)
    (folder / f"version-{version - 1}").unlink(missing_ok=True)
    path = folder / f"version-{version}"
    path.write_bytes(content)
    return path


def fasttext_model(content, folder):
    path = _new_file(content, folder)
    with suppress(UsageError), np.errstate(all="ignore"):
        if read_model(path).runs_in_kernel:
            labels, _ = Classifier(path).best(fenced(_TEXTS, at_end=True))
            assert labels[0] == -1 and (labels[1:] >= 0).all()


def piece_model(content, folder):
    path = _new_file(content, folder)
    with suppress(UsageError):
        assert token_counter(path)(fenced(_TEXTS, at_end=True)).tolist() == list(map(len, library_ids(path, _TEXTS)))


def list_file(content, folder):
    path = _new_file(content, folder)
    for step in BlockedWordsFilter, DomainFilter:
        with suppress(UsageError):
            assert step(str(path)).measure(Texts.of(["", content.decode(errors="ignore")]))[0] == 0


def _parquet_samples(_):
    table = pa.table({"text": ["one", None, "é"], "tags": [["a"], [], None], "meta": [{"n": 1}] * 3})
    for options in {}, {"use_dictionary": False, "store_schema": False}:
        pq.write_table(table, file := io.BytesIO(), compression="none", **options)
        yield file.getvalue()


def _fasttext_samples(folder):
    for options in {}, {"loss": "hs", "quantize": {"cutoff": 260, "qnorm": True}}:
        yield train(folder, dim=2, bucket=300, minCount=200, epoch=1, **options).read_bytes()


def _piece_samples(folder):
    (folder / "rules.tsv").write_text("FB01\t66 69\n2460\t31\n65 301\tE9\nA\t20\n54\t\n")
    options = {"vocab_size": 150, "character_coverage": 0.98, "normalization_rule_tsv": str(folder / "rules.tsv")}
    for kind in "unigram", "bpe":
        yield trained(folder / "m", model_type=kind, user_defined_symbols="<x>", **options).read_bytes()


_JSON = [
    rb'{"id": 1, "text": "a\"\\\u00e9\ud83d\ude00\ud83d", "meta": {"new": [1, {"a": "}"}], "b": NaN}}' + b"\n{\n",
    b'\xef\xbb\xbf{"text":"%s\\\\","id":"x","meta":{}}\r\n\n{ "meta.new" : -0.10 , "te\\u0078t" : "" }' % (b"y" * 50),
]
_CSV = [
    b"id,text\r\n" + b'1,"a,\r""b"""\r\n\r\n"2",c\n3,\n' * 4,
    b'text\na\n""\n"b\nc"\r',
    b'Title\nid,text\n1,"a ""b"",\r\nc"\n2,\xc3\xa9\n',
    b'text\tid\n"a\t1\nb"\t2\n',
    b"sep=;\r\n;text;\r\n1; a;\r\n",
]
_HTTP = [
    b"HTTP/1.1 200 OK\r\nContent-Type: text/html; charset=koi8-r\r\n\r\n<meta charset=gbk>\xf0\xd2",
    b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n6\r\n<html>\r\n0\r\n\r\n",
    b"HTTP/2 200\r\nContent-Encoding: gzip\r\n\r\n" + gzip.compress(b"<html>", mtime=0),
]
_LISTS = [b"\xef\xbb\xbfa.example\r\n# b\n0.0.0.0 b\xc3\xbc.example # c\n||d.example^\n", b'word,\n"bad phrase",\nc++']

PARSERS = {
    check.__name__: (check, samples)
    for check, samples in {
        jsonl: lambda _: _JSON,
        delimited: lambda _: _CSV,
        csv_cells: lambda _: [b'a,b|"c"|d\te\n\tf\t|text| ;'],
        warc: lambda _: [request() + response("<p>é") + conversion("é")],
        http: lambda _: _HTTP,
        parquet: _parquet_samples,
        fasttext_model: _fasttext_samples,
        piece_model: _piece_samples,
        list_file: lambda _: _LISTS,
    }.items()
}
"""Each check, with what makes the sound files that are damaged for it."""
