"""SentencePiece model files."""

from pathlib import Path

import sentencepiece

from curator_core.errors import UsageError

HUB_NAMES = ("spiece.model", "sentencepiece.bpe.model", "tokenizer.model")


def load_piece_model(path: Path) -> sentencepiece.SentencePieceProcessor:
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.LoadFromSerializedProto(path.read_bytes())
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"{path} is not a SentencePiece model that can be loaded ({str(error).strip()}).") from error
    return processor
