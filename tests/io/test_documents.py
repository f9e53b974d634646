import gzip

import pytest

from curator_core.datasets import DocumentDataset
from curator_core.errors import InputError
from tests.io.files import read_file

TEXT = "PAR1 is a receptor.\n\nCafé\u2028\0 end\n"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.txt", TEXT),
        ("A.MD", "\ufeff" + TEXT.replace("\n", "\r\n")),
        ("a.html", "\ufeff" + TEXT.replace("\n", "\r")),
        ("a.txt.gz", gzip.compress(TEXT.encode())),
    ],
    ids=range(4),
)
def test_a_file_is_one_document_named_by_its_path(tmp_path, name, content):
    assert read_file(tmp_path / name, content) == ([{"id": name, "text": TEXT}], [])


def test_html_is_read_in_the_encoding_that_it_declares(tmp_path):
    page = '<meta charset="windows-1251"><p>Привет</p>'
    assert read_file(tmp_path / "a.htm", page.encode("cp1251"))[0][0]["text"] == page


@pytest.mark.parametrize(
    ("content", "cause"),
    [("café".encode("latin-1"), "byte 4 is not UTF-8"), (TEXT.encode("utf-16"), "UTF-16"), (None, "limit of 64 MiB")],
    ids=range(3),
)
def test_a_file_that_is_no_document_fails_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read_file(tmp_path / "a.txt", content or b"a" * (65 << 20))


def test_a_folder_is_read_in_path_order_and_only_a_changed_file_is_redone(run, tmp_path):
    folder = tmp_path / "in"
    for name, text in {
        "b/é [1].md": "three",
        "a.txt": "two",
        "a.md": "one",
        "empty.txt": "",
        "bom.txt": "\ufeff",
    }.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    expected = [{"id": "a.md", "text": "one"}, {"id": "a.txt", "text": "two"}, {"id": "b/é [1].md", "text": "three"}]
    output = run([], folder)
    assert output.kept == expected
    assert DocumentDataset.read_text(folder).to_pandas().to_dict("records") == expected

    (folder / "a.txt").write_text("changed")
    (folder / "a.md").rename(folder / "moved.md")
    output = run([], folder, output.path)
    assert (output.texts, output.summary["shards"]["done"]) == (["one", "changed", "three"], 1)
