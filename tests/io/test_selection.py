import pytest

from curator_core.errors import UsageError
from curator_core.io.listing import list_inputs


def listed(folder, names, paths=None):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text("x")
    return [file.name for file in list_inputs(paths or folder)]


@pytest.mark.parametrize(
    ("data", "unmentioned", "mentioned"),
    [
        (["a.jsonl", "b.parquet"], ["README.md", "LICENSE", "LICENSE.txt", "_SUCCESS", ".a.crc", "a.jsonl.md5"], []),
        (["data/train/a.parquet"], ["README.md", "data/readme.zh-CN.md"], ["dataset_info.json", "data/state.json"]),
        (["a.jsonl", "b.csv", "c.txt", "metadata.jsonl"], [], ["checksums.txt", "manifest.csv"]),
        (["guide/README.md", "index.html", "notes.md", "notice_2024.txt"], [], ["README.md", "metadata.csv"]),
        (["a.jsonl"], [], ["a.jsonl.bz2", "part-00001", "_b.jsonl"]),
        (["metadata.csv"], [], []),
    ],
)
def test_data_is_read_and_whatever_else_might_be_data_is_mentioned(tmp_path, caplog, data, unmentioned, mentioned):
    names = data + unmentioned + mentioned
    assert listed(tmp_path, names) == data
    assert [name for name in names if f"{tmp_path / name}'" in caplog.text] == mentioned


def test_a_glob_leaves_out_the_readme_beside_shards_whoever_expands_it(tmp_path):
    names = ["README.md", "a.jsonl"]
    assert listed(tmp_path, names, f"{tmp_path}/*") == ["a.jsonl"]
    assert listed(tmp_path, names, [tmp_path / name for name in names]) == ["a.jsonl"]
    assert listed(tmp_path, names, f"{tmp_path}/*.md") == ["README.md"]
    assert listed(tmp_path, names, tmp_path / "README.md") == ["README.md"]


def test_a_file_given_by_its_path_is_read_whatever_it_is_called(tmp_path):
    names = ["_b.jsonl", "a.jsonl", "metadata.csv"]
    assert listed(tmp_path, names, [tmp_path, tmp_path / names[0], tmp_path / names[2]]) == names


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["a.jsonl", "b.jsonl.bz2"], r"b\.jsonl\.bz2.*only \.gz and \.zst"),
        (["README.md"], "matches no data files"),
        (["t/_delta_log/0.json", "t/part-0.parquet"], "Delta Lake table"),
    ],
)
def test_a_folder_is_refused(tmp_path, names, message):
    with pytest.raises(UsageError, match=message):
        listed(tmp_path, names)
