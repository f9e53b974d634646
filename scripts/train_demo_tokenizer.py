"""Train the demo's SentencePiece model on the demo's sample: `python scripts/train_demo_tokenizer.py`."""

import json
from pathlib import Path

import sentencepiece

DEMO = Path(__file__).parent.parent / "curator_core" / "demo"


def is_english_prose(text: str) -> bool:
    return "the" in text.split()


def main() -> None:
    records = map(json.loads, (DEMO / "sample.jsonl").read_text(encoding="utf-8").splitlines())
    lines = [line for record in records if is_english_prose(record["text"]) for line in record["text"].splitlines()]
    # The trainer stores the names of its input and output files in the model, so it is given neither.
    with (DEMO / "tokenizer.model").open("wb") as model:
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(lines),
            model_writer=model,
            vocab_size=1000,
            byte_fallback=True,
            num_threads=1,
            minloglevel=2,
        )


if __name__ == "__main__":
    main()
