"""Small SentencePiece models, trained on the spot or put together piece by piece."""

import io
import json
from functools import cache
from pathlib import Path

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto

import curator_core

DEMO = Path(curator_core.__file__).parent / "demo"
DEMO_TEXTS = [json.loads(line)["text"] for line in (DEMO / "sample.jsonl").read_text(encoding="utf-8").splitlines()]


@cache
def _train(**options):
    model = io.BytesIO()
    lines = [line.replace(". ", ".   ") for text in DEMO_TEXTS for line in text.splitlines()]
    options = {"vocab_size": 700, "hard_vocab_limit": False, "character_coverage": 0.99, **options}
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(lines), model_writer=model, num_threads=1, minloglevel=2, **options
    )
    return model.getvalue()


def trained(path, **options):
    path.write_bytes(_train(**options))
    return path


def assembled(path, scores, model_type="UNIGRAM"):
    """A model with exactly these pieces."""
    model = ModelProto(trainer_spec={"model_type": model_type})
    model.pieces.add(piece="<unk>", type=ModelProto.SentencePiece.UNKNOWN)
    for piece, score in scores.items():
        model.pieces.add(piece=piece, score=score)
    path.write_bytes(model.SerializeToString())
    return path


def library_ids(path, texts):
    return sentencepiece.SentencePieceProcessor(model_file=str(path)).encode(list(texts), num_threads=1)
