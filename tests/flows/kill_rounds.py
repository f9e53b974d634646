"""Disturb a run at a random moment, run it again, and compare kept/ with an undisturbed run's.

    python -m tests.flows.kill_rounds FIRST_SEED END_SEED

The server and the workers stay up from round to round, as a team's would. So when the flow is killed, its
workers are still at work while the next run starts.
"""

import gzip
import json
import multiprocessing
import os
import random
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.support import Output

VICTIMS = ("worker", "flow", "server", "disk", "worker and flow")
RECIPES = {
    "filters": "steps: [WordCountFilter, NormalizeCharacters]",
    "dedup": "steps: [WordCountFilter, ExactDuplicates, FuzzyDuplicates]",
}
_PATIENCE = 300


@dataclass
class Round:
    seed: int
    victim: str
    recipe: str
    was_running: bool
    first_status: int
    reused: int
    is_same: bool


class Arena:
    def __init__(self, folder, server, cluster):
        self.folder, self.server, self.cluster = folder, server, cluster
        self._references = {}

    def play(self, seed):
        victim = VICTIMS[seed % len(VICTIMS)]
        # In dedup, a shard that failed loses to earlier survivors, so there a full disk may rightly change kept/.
        recipe = "dedup" if seed // len(VICTIMS) % 2 and victim != "disk" else "filters"
        expected, file_count = self._reference(recipe)
        chance, output = random.Random(seed), self.folder / f"out-{seed}"
        flow = self._start(recipe, output)
        # Measured in files written, the moment falls within the run however busy the machine is.
        moment = chance.randrange(1, file_count)
        while flow.is_alive() and _count_files(output) < moment:
            time.sleep(0.004)
        was_running = flow.is_alive() and not (output / "summary.json").exists()
        self._disturb(victim, flow, chance)
        first_status = self._finish(flow)
        status = self._finish(self._start(recipe, output))
        is_same = status == 0 and Output(output).kept_bytes == expected
        reused = Output(output).summary["shards"]["reused"] if status == 0 else 0
        if is_same:
            shutil.rmtree(output, ignore_errors=True)
        return Round(seed, victim, recipe, was_running, first_status, reused, is_same)

    def _disturb(self, victim, flow, chance):
        from curator_core.flows.server import LocalServer

        workers = [nanny.pid for nanny in self.cluster.workers.values() if nanny.pid]
        if "worker" in victim:
            psutil.Process(chance.choice(workers)).kill()
        if "flow" in victim:
            flow.kill()
        if victim == "server":
            self.server.process.kill()
            self.server.stop()
            self.server = LocalServer(int(self.server.origin.rpartition(":")[2]))
        if victim == "disk":
            # No file can grow past a few bytes. Unlike a real full disk, this needs no privileges.
            _limit_files([flow.pid, *workers], chance.randrange(2000))
            flow.join(chance.uniform(0.2, 1.5) if chance.random() < 0.5 else _PATIENCE)
            _limit_files([flow.pid, *workers], psutil.RLIM_INFINITY)

    def _reference(self, recipe):
        """An undisturbed run's files, and how many files it leaves in all."""
        if recipe not in self._references:
            output = self.folder / f"reference-{recipe}"
            assert self._finish(self._start(recipe, output)) == 0, (self.folder / "flows.log").read_text()
            self._references[recipe] = Output(output).kept_bytes, _count_files(output)
        return self._references[recipe]

    def _start(self, recipe, output):
        self.server.wait_until_ready()
        self.cluster.wait_for_workers(2, _PATIENCE)
        server = (self.server.origin, self.server.auth)
        arguments = (self.folder, recipe, output, server, self.cluster.scheduler_address, self.cluster.security)
        flow = multiprocessing.get_context("forkserver").Process(target=_run_flow, args=arguments)
        flow.start()
        return flow

    def _finish(self, flow):
        flow.join(_PATIENCE)
        if flow.is_alive():
            flow.kill()
            raise TimeoutError("The flow never ended.")
        return flow.exitcode


def _run_flow(folder, recipe, output, server, scheduler, security):
    from distributed import Client

    from curator_core.flows import curate
    from curator_core.flows.server import Server, prefect_api

    log = os.open(folder / "flows.log", os.O_WRONLY | os.O_CREAT | os.O_APPEND)
    os.dup2(log, 1)
    os.dup2(log, 2)
    with prefect_api(Server(*server)), Client(scheduler, security=security):
        curate(folder / f"{recipe}.yaml", folder / "in", output)


def _count_files(folder):
    return sum(len(names) for _, _, names in os.walk(folder))


def _limit_files(pids, size):
    for pid in pids:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(pid).rlimit(psutil.RLIMIT_FSIZE, (size, psutil.RLIM_INFINITY))


def _write_corpus(folder):
    """Short documents to reject, copies and near copies across files, and a broken line in each."""
    chance = random.Random(0)
    words = ["".join(chance.choices("abcdefghÉ", k=chance.randint(2, 9))) for _ in range(3000)]
    shared = [" ".join(chance.choices(words, k=200)) for _ in range(100)]
    folder.mkdir()
    for number in range(24):
        texts = [" ".join(chance.choices(words, k=chance.randint(20, 400))) for _ in range(100)]
        texts += [text + chance.choice(["", " the end"]) for text in chance.sample(shared, 20)]
        content = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode() + b"{broken\n"
        name, content = (".jsonl.gz", gzip.compress(content)) if number % 3 == 0 else (".jsonl", content)
        (folder / f"{number:02d}{name}").write_bytes(content)


@contextmanager
def arena(folder):
    from curator_core.flows.local_cluster import local_cluster
    from curator_core.flows.server import LocalServer

    _write_corpus(folder / "in")
    for name, recipe in RECIPES.items():
        (folder / f"{name}.yaml").write_text(recipe)
    server = LocalServer()
    with local_cluster("cpu", 2, 2) as cluster:
        standing = Arena(folder, server, cluster)
        try:
            yield standing
        finally:
            standing.server.stop()


def main():
    from curator_core.flows.shell import quieten

    quieten()
    folder = Path(tempfile.mkdtemp(prefix="curator-rounds-"))
    os.environ.update(CURATOR_HOME=str(folder / "home"), PREFECT_HOME=str(folder / "home"), DO_NOT_TRACK="1")
    rounds = []
    with arena(folder) as standing:
        for seed in range(int(sys.argv[1]), int(sys.argv[2])):
            rounds.append(standing.play(seed))
            print(rounds[-1], flush=True)
    same, hit = sum(played.is_same for played in rounds), sum(played.was_running for played in rounds)
    print(f"{same} of {len(rounds)} rounds gave the same bytes. In {hit}, the run was unfinished when disturbed.")
    if same < len(rounds):
        sys.exit(f"The outputs that differ are in {folder}.")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
