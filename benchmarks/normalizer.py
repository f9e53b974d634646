"""The character normalizer on the CPU, series in to series out, beside tokenizers' BertNormalizer."""

import subprocess
from pathlib import Path

import pandas as pd

from benchmarks.harness import Corpus, argument_parser, cpu_seconds, peer_python, print_table, scratch
from curator_core import CharacterNormalizer

BERT_TOKENS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def our_speed(corpus: Corpus, repeats: int, tokens: list[str] | None = None, dtype: object = "str") -> float:
    normalizer, series = CharacterNormalizer(True, tokens, "cpu"), pd.Series(corpus.texts(), dtype=dtype)
    normalizer.normalize(series[:1])
    return corpus.megabytes / cpu_seconds(lambda: normalizer.normalize(series), repeats)


def peer_speed(corpus: Corpus, repeats: int, peers: Path) -> float:
    with scratch() as folder:
        megabytes = corpus.sample(4).write(folder / "sample.jsonl")
        script = Path(__file__).parent / "peers/bert_normalizer.py"
        command = [peer_python(peers, "datatrove"), script, folder / "sample.jsonl", str(repeats)]
        return megabytes / float(subprocess.run(command, capture_output=True, check=True).stdout)


def main() -> None:
    arguments = argument_parser(__doc__).parse_args()
    whole, repeats = Corpus.load(arguments.corpus), arguments.repeats
    # Text is mostly beyond ASCII where it has over one and a half bytes for each character.
    picked = [n for n, text in enumerate(whole.texts()) if whole.sizes[n] > 1.5 * len(text)]
    beyond_ascii = Corpus([whole.lines[n] for n in picked], [whole.sizes[n] for n in picked])
    rows = []
    for corpus, variants in [
        (
            whole,
            {
                "All": {},
                "All, with BERT's special tokens": {"tokens": BERT_TOKENS},
                "All, as Python strings": {"dtype": object},
            },
        ),
        (beyond_ascii, {"Documents mostly beyond ASCII": {}} if picked else {}),
    ]:
        peer = peer_speed(corpus, repeats, arguments.peers) if arguments.peers and variants else None
        for name, options in variants.items():
            ours = our_speed(corpus, repeats, **options)
            rows.append([name, corpus.megabytes, ours, peer or "", ours / peer if peer else ""])
    print_table(["Text", "MB", "MB per CPU-second", "BertNormalizer", "Ratio"], rows)


if __name__ == "__main__":
    main()
