"""The recipe english against NeMo Curator, and the four filters of fineweb against datatrove, as whole jobs."""

import json
from pathlib import Path
from typing import Any

from benchmarks.agreement import filters_of
from benchmarks.harness import Corpus, argument_parser, curate_run, job_speed, peer_python, print_table, scratch

_PEERS = {"fineweb": ("datatrove", 2.0), "english": ("nemo", 5.0)}
"""Each recipe's peer, and the megabytes that it is given."""


def compare(recipe: str, corpus: Corpus, peers: Path | None, repeats: int, copies: int) -> list[Any]:
    steps, (peer, megabytes) = filters_of(recipe), _PEERS[recipe]
    with scratch() as folder:
        (folder / "ours.yaml").write_text(json.dumps({"steps": [{"Sequential": [dict([step]) for step in steps]}]}))
        ours = job_speed(curate_run(folder / "ours.yaml"), corpus, repeats, copies)
        row = [recipe, ours.megabytes, ours.speed, ours.start_up.cpu_seconds, ours.whole.peak_megabytes]
        if not peers:
            return row
        (folder / "theirs.json").write_text(json.dumps(steps))
        command = [peer_python(peers, peer), Path(__file__).parent / f"peers/{peer}_filters.py", folder / "theirs.json"]
        theirs = job_speed(lambda inputs, output: [*command, inputs, output], corpus.sample(megabytes), repeats)
    return [*row, peer, theirs.megabytes, theirs.speed, ours.speed / theirs.speed]


def main() -> None:
    parser = argument_parser(__doc__)
    parser.add_argument("--recipe", choices=list(_PEERS), help="only this one")
    parser.add_argument("--copies", type=int, default=15, help="how often the corpus is repeated for `curate run`")
    arguments = parser.parse_args()
    corpus = Corpus.load(arguments.corpus)
    recipes = [arguments.recipe] if arguments.recipe else _PEERS
    rows = [compare(recipe, corpus, arguments.peers, arguments.repeats, arguments.copies) for recipe in recipes]
    headers = ["Filters of", "MB", "MB per CPU-s", "Start-up CPU-s", "Peak MB", "Peer", "Its MB", "Its speed", "Ratio"]
    print_table(headers[: len(rows[0])], rows)


if __name__ == "__main__":
    main()
