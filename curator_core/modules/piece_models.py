"""SentencePiece model files."""

from importlib import import_module
from pathlib import Path
from typing import Any

import sentencepiece

from curator_core.errors import UsageError

HUB_NAMES = ("spiece.model", "sentencepiece.bpe.model", "tokenizer.model")


def load_piece_model(path: Path) -> sentencepiece.SentencePieceProcessor:
    processor = sentencepiece.SentencePieceProcessor()
    try:
        processor.LoadFromSerializedProto(path.read_bytes())
    except (OSError, RuntimeError, ValueError) as error:
        raise UsageError(f"{path} is not a SentencePiece model that can be loaded ({str(error).strip()}).") from error
    # The pieces come first, and a file that ends between two of them would load as a smaller model.
    if not describe_model(processor).HasField("trainer_spec"):
        raise UsageError(f"{path} is not a SentencePiece model that can be loaded (it is cut short).")
    return processor


def describe_model(processor: sentencepiece.SentencePieceProcessor) -> Any:
    """The model's pieces and settings, as a protobuf message that can be edited."""
    return import_module("sentencepiece.sentencepiece_model_pb2").ModelProto.FromString(
        processor.serialized_model_proto()
    )
