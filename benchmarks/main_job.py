"""The main job and a run with no steps, by `curate run`: speed beside the peers, Prefect's share, and memory."""

import sys
from pathlib import Path

from benchmarks.harness import (
    Corpus,
    argument_parser,
    curate_run,
    job_speed,
    median_cost,
    peer_python,
    print_table,
    scratch,
)
from curator_core.flows.forkserver import WORKER_ENVIRONMENT
from curator_core.modules.files import File

PEERS = Path(__file__).parent / "peers"
SPEED_HEADERS = ["Job", "MB", "MB per CPU-second", "Start-up, CPU s", "Peer", "MB per CPU-second", "Ratio"]


def against_nemo(corpus: Corpus, peers: Path, repeats: int) -> None:
    model = File(("spiece.model",)).locate("google-t5/t5-small")
    script = [peer_python(peers, "nemo"), PEERS / "nemo_fertility.py"]
    ours = job_speed(curate_run("main"), corpus, repeats, copies=10)
    nemo = job_speed(lambda inputs, output: [*script, inputs, output, model], corpus, repeats)
    row = ["main", ours.megabytes, ours.speed, ours.start_up.cpu_seconds, "NeMo", nemo.speed, ours.speed / nemo.speed]
    print_table(SPEED_HEADERS, [row])


def without_steps(corpus: Corpus, peers: Path, repeats: int, suffix: str) -> None:
    is_gzip = suffix.endswith(".gz")
    script = [peer_python(peers, "datatrove"), PEERS / "datatrove_copy.py"]
    compression = ["gzip"] if is_gzip else []
    with scratch() as folder:
        (folder / "copy.yaml").write_text("steps: []")
        command = curate_run(folder / "copy.yaml", "--format", suffix)
        ours = job_speed(command, corpus, repeats, copies=15 if is_gzip else 50, suffix=suffix)
    peer = job_speed(lambda i, o: [*script, i, o, *compression], corpus, repeats, 1 if is_gzip else 50, suffix)
    row = [suffix, ours.megabytes, ours.speed, ours.start_up.cpu_seconds, "datatrove", peer.speed]
    print_table(SPEED_HEADERS, [[*row, ours.speed / peer.speed]])


def share_of_orchestration(corpus: Corpus, repeats: int) -> None:
    """Prefect and Dask are what a whole run costs beyond the same work in one bare process."""
    whole = job_speed(curate_run("main"), corpus, repeats, copies=50)
    # With a worker's allocator settings, or the bare run would be slower and the share would look smaller.
    settings = [f"{name}={value}" for name, value in WORKER_ENVIRONMENT.items() if name.startswith("MALLOC")]
    script = ["env", *settings, sys.executable, "-m", "benchmarks.bare_run", "main"]
    bare = job_speed(lambda inputs, output: [*script, inputs, output], corpus, repeats, copies=50)
    with_start_up = 1 - bare.whole.cpu_seconds / whole.whole.cpu_seconds
    print_table(
        ["MB", "Whole, CPU s", "Bare, CPU s", "Share", "Share with start-up", "Wall s", "Peak MB"],
        [
            [
                whole.megabytes,
                whole.whole.cpu_seconds,
                bare.whole.cpu_seconds,
                f"{1 - whole.speed / bare.speed:.1%}",
                f"{with_start_up:.1%}",
                whole.whole.wall_seconds,
                whole.whole.peak_megabytes,
            ]
        ],
    )


def memory(corpus: Corpus, suffix: str) -> None:
    rows = []
    for copies in 5, 50:
        with scratch() as folder:
            megabytes = corpus.write(folder / f"corpus.{suffix}", copies)
            cost = median_cost(lambda output, folder=folder: curate_run("main")(folder, output), repeats=1)
        rows.append([suffix, megabytes, cost.peak_megabytes])
    print_table(["Input", "MB", "Peak MB of the largest process"], rows)


def main() -> None:
    parser = argument_parser(__doc__)
    parts = ["nemo", "copy", "copy-gzip", "share", "memory", "memory-gzip"]
    parser.add_argument("--only", choices=parts, action="append")
    arguments = parser.parse_args()
    corpus, peers, repeats = Corpus.load(arguments.corpus), arguments.peers, arguments.repeats
    for part in arguments.only or (parts if peers else parts[3:]):
        suffix = "jsonl.gz" if part.endswith("gzip") else "jsonl"
        if part == "nemo":
            against_nemo(corpus, peers, repeats)
        elif part == "share":
            share_of_orchestration(corpus, repeats)
        elif part.startswith("copy"):
            without_steps(corpus, peers, repeats, suffix)
        else:
            memory(corpus, suffix)


if __name__ == "__main__":
    main()
