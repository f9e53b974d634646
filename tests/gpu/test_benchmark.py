"""The one command, on a tiny corpus. Under the emulation its figures mean nothing."""

import re
import sys

import pytest

pytest.importorskip("rich")

from benchmarks import gpu
from tests.support import write_jsonl


@pytest.fixture
def command(stand_in, monkeypatch, tmp_path):
    write_jsonl(tmp_path / "a.jsonl", ["Plain words. " * 9, "Привет, мир" * 9, "東京。" * 40])
    monkeypatch.setattr(sys, "argv", ["gpu", str(tmp_path), "--megabytes", "0.005", "--repeats", "1"])
    monkeypatch.setattr(gpu, "run_tests", lambda: (0, "1 passed"))
    return gpu.main


def test_it_measures_every_target(command, capsys):
    assert command() == 0
    table = capsys.readouterr().out
    assert set(re.findall(r"target (?:under )?([\d.]+)", table)) == {"300", "4", "0.1", "10", "200"}
    assert table.count("of the copy") == 10


def test_a_failure_leaves_the_figures_before_it(command, monkeypatch, capsys):
    monkeypatch.delattr(gpu, "scratch_bytes")
    with pytest.raises(NameError):
        command()
    assert "three-byte scripts" in capsys.readouterr().out


def test_a_folder_without_text_is_refused(command, tmp_path, capsys):
    (tmp_path / "a.jsonl").unlink()
    with pytest.raises(SystemExit):
        command()
    assert "no JSON Lines files" in capsys.readouterr().err
