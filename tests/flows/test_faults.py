"""Crashes, hangs, kills and a full disk, with real worker processes."""

import subprocess

import pytest

from tests.flows import kill_rounds
from tests.support import Output, write_jsonl


def test_crash_and_hang_fail_their_own_shards_only(run, recipe_of, history, tmp_path):
    texts = {"c": "crash", "f": f"crash-once {tmp_path}/tally", "h": "hang"}
    for name in "abcdefghij":
        write_jsonl(tmp_path / f"in/{name}.jsonl", ["harmless", texts.get(name, "harmless")])
    recipe = recipe_of("WordCountFilter: {min_words: 1}", "Sequential: [WordCountFilter: {min_words: 1}, Obey]")
    run(recipe, tmp_path / "in/a.jsonl")  # The time limit leaves no room for compiling kernels.
    output = run(recipe, tmp_path / "in", tmp_path / "faults", cluster="cpu", workers=2, shard_timeout=5)
    assert output.causes == [
        "Obey crashed the worker on shard c.00000.",
        "Obey made no progress within the time limit of 5 s on shard h.00000.",
    ]
    assert [record["id"] for record in output.kept] == [f"{name}-{n}" for name in "abdefgij" for n in range(2)]
    identifier = history.run_named("trouble to faults")
    assert history.state(identifier)["type"] == "FAILED"
    assert "CRASHED" in {task["state_type"] for task in history.settled_tasks(identifier, 1)}


@pytest.fixture(scope="module")
def arena(tmp_path_factory):
    with kill_rounds.arena(tmp_path_factory.mktemp("rounds")) as standing:
        yield standing


@pytest.mark.parametrize("seed", range(6))
def test_run_after_a_kill_gives_the_same_bytes(arena, seed):
    assert arena.play(seed).is_same


def test_run_after_a_full_disk_gives_the_same_bytes(run, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", "size=600k", "tmpfs", disk], capture_output=True).returncode:
        pytest.skip("Mounting a small disk is not allowed here.")
    try:
        for name in "abcd":
            write_jsonl(tmp_path / f"in/{name}.jsonl", [f"{name} {n} " * 500 for n in range(80)])
        recipe = "steps: [WordCountFilter]"
        try:
            assert "No space left on device" in run(recipe, tmp_path / "in", disk / "out").causes[0]
        except OSError as error:
            assert "No space left on device" in str(error)
        subprocess.run(["mount", "-o", "remount,size=10m", disk], check=True)
        assert run(recipe, tmp_path / "in", disk / "out").summary["shards"]["reused"] > 0
        assert Output(disk / "out").kept_bytes == run(recipe, tmp_path / "in").kept_bytes
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
