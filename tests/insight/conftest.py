import sys
from types import SimpleNamespace

import pytest


@pytest.fixture
def command(monkeypatch, capsys):
    """`command("why", ...)` runs the command line in this process, and gives its code, out and err."""
    from curator_core.flows import cli, terminal

    monkeypatch.setattr(terminal.out, "_width", 200)

    def run_command(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["curate", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        printed = capsys.readouterr()
        return SimpleNamespace(code=stopped.value.code, out=printed.out, err=printed.err)

    return run_command


@pytest.fixture
def report(command):
    """`report(output, *options)` gives the page's HTML."""

    def make(output, *options):
        assert command("report", output.path, *options).code == 0
        return (output.path / "report.html").read_text()

    return make
