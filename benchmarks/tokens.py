"""Fertility scores against SentencePiece's own batch encode, and JSON Lines to GPT-2 tokens against datatrove."""

import json
import statistics
import time
from pathlib import Path

import numpy as np
import sentencepiece
import tokenizers

from benchmarks import harness
from curator_core.data.texts import Texts
from curator_core.filters import TokenizerFertilityFilter
from curator_core.io.reading import BATCH_BYTES
from curator_core.modules.files import File

PEERS = Path(__file__).parent / "peers"
HUB = File(("tokenizer.json",))
PIECE_MODELS = {
    "T5": "hf://google-t5/t5-small/spiece.model",
    "XLM-R": "hf://FacebookAI/xlm-roberta-base/sentencepiece.bpe.model",
}


def train_bpe(texts: list[str], folder: Path) -> Path:
    """A model with Llama's settings."""
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(line for text in texts[::8] for line in text.splitlines()),
        model_prefix=str(folder / "bpe"),
        model_type="bpe",
        vocab_size=8000,
        byte_fallback=True,
        split_digits=True,
        normalization_rule_name="identity",
        remove_extra_whitespaces=False,
        allow_whitespace_only_pieces=True,
        minloglevel=2,
    )
    return folder / "bpe.model"


def fertility_row(name: str, path: Path, corpus: harness.Corpus, repeats: int) -> list:
    """The filter keeps nothing from one batch to the next, so every run is cold."""
    texts, step = corpus.texts(), TokenizerFertilityFilter(str(path))
    column, library = Texts.of(texts), sentencepiece.SentencePieceProcessor(model_file=str(path))
    numbers = column.ends // BATCH_BYTES
    batches = [column.take(np.flatnonzero(numbers == number)) for number in np.unique(numbers)]
    scores, encoded = np.concatenate([step.measure(batch) for batch in batches]), []

    def encode() -> None:
        encoded[:] = library.encode(texts, return_type="numpy", num_threads=1)

    ours = corpus.megabytes / harness.cpu_seconds(lambda: [step.measure(batch) for batch in batches], repeats)
    theirs = corpus.megabytes / harness.cpu_seconds(encode, repeats)
    expected = [len(text) / len(ids) if len(ids) else -1 for text, ids in zip(texts, encoded, strict=True)]
    return [name, ours, theirs, ours / theirs, int((scores != expected).sum())]


def bare_speed(path: Path, corpus: harness.Corpus, copies: int, repeats: int) -> float:
    """A freshly compiled tokenizer on Python strings in memory, with nothing read or written."""
    tokenizers.set_max_threads(1)
    texts, seconds = corpus.texts(), []
    for _ in range(repeats):
        tokenizer, started = tokenizers.Tokenizer.from_file(path).compile(), time.process_time()
        for _ in range(copies):
            tokenizer.encode_batch(texts)
        seconds.append(time.process_time() - started)
    return corpus.megabytes * copies / statistics.median(seconds)


def token_rows(corpus: harness.Corpus, peers: Path | None, copies: int, repeats: int, folder: Path) -> list[list]:
    path, recipe = HUB.locate("openai-community/gpt2"), folder / "tokens.yaml"
    recipe.write_text(json.dumps({"steps": [{"WriteTokens": {"tokenizer": str(path)}}]}))
    # One worker, as the others are one process: two busy cores slow each other down.
    ours = harness.job_speed(harness.curate_run(recipe, "--workers", "1"), corpus, repeats, copies)
    bare = bare_speed(path, corpus, copies, repeats)
    rows = [
        ["curate run", ours.megabytes, ours.speed, 1.0, ours.start_up.cpu_seconds],
        ["tokenizers alone", ours.megabytes, bare, ours.speed / bare, ""],
    ]
    if peers:
        script = [harness.peer_python(peers, "datatrove"), PEERS / "datatrove_tokens.py", path]
        peer = harness.job_speed(lambda inputs, output: [*script, inputs, output], corpus.sample(10), repeats)
        rows.append(["datatrove", peer.megabytes, peer.speed, ours.speed / peer.speed, peer.start_up.cpu_seconds])
    return rows


def main() -> None:
    parser = harness.argument_parser(__doc__)
    parser.add_argument("--only", choices=["fertility", "tokens"])
    parser.add_argument("--copies", type=int, default=25, help="how often the whole job's input repeats the corpus")
    options = parser.parse_args()
    corpus = harness.Corpus.load(options.corpus)
    with harness.scratch() as folder:
        if options.only != "tokens":
            models = {name: HUB.locate(reference) for name, reference in PIECE_MODELS.items()}
            models["BPE"] = train_bpe(corpus.texts(), folder)
            harness.print_table(
                ["Model", "Ours, MB per CPU-second", "SentencePiece", "Ratio", "Scores that differ"],
                [fertility_row(name, path, corpus, options.repeats) for name, path in models.items()],
            )
        if options.only != "fertility":
            harness.print_table(
                ["To GPT-2 tokens", "MB", "MB per CPU-second", "Ours to it", "Start-up, CPU seconds"],
                token_rows(corpus, options.peers, options.copies, options.repeats, folder),
            )


if __name__ == "__main__":
    main()
