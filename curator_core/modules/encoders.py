"""Tokenizer files, loaded so that text can never spell a special token."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import sentencepiece

from curator_core.data.texts import Texts
from curator_core.errors import UsageError, import_extra
from curator_core.modules.loading import once_per_version
from curator_core.modules.piece_models import describe_model, load_piece_model

_USUAL_ENDS = ("<|endoftext|>", "<|end_of_text|>", "</s>", "<eos>", "[SEP]")


class Encoder(ABC):
    special: dict[str, int]
    own_end: str | None
    """The token that ends a document, if the file leaves no doubt about it."""
    largest_id: int

    @abstractmethod
    def id_of(self, token: str) -> int | None: ...

    @abstractmethod
    def encode(self, texts: Texts) -> Iterable[np.ndarray]: ...


@once_per_version
def load_encoder(path: Path, markers: tuple[str, ...]) -> Encoder:
    """`markers` count as special if they were added to the vocabulary, even where the file doesn't call them so."""
    return _JsonEncoder(path, markers) if path.suffix.lower() == ".json" else _PieceEncoder(path, markers)


class _PieceEncoder(Encoder):
    def __init__(self, path: Path, markers: tuple[str, ...]) -> None:
        model = describe_model(load_piece_model(path))
        for piece in model.pieces:
            if piece.type == piece.USER_DEFINED and piece.piece in markers:
                piece.type = piece.CONTROL
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
        self.special = {piece.piece: id for id, piece in enumerate(model.pieces) if piece.type == piece.CONTROL}
        self.own_end = model.pieces[self._processor.eos_id()].piece if self._processor.eos_id() >= 0 else None
        self.largest_id = len(model.pieces) - 1

    def id_of(self, token: str) -> int | None:
        found = self._processor.piece_to_id(token)
        return found if found >= 0 and self._processor.id_to_piece(found) == token else None

    def encode(self, texts: Texts) -> Iterable[np.ndarray]:
        return self._processor.encode(list(map(bytes, texts.views())), return_type="numpy", num_threads=1)


class _JsonEncoder(Encoder):
    def __init__(self, path: Path, markers: tuple[str, ...]) -> None:
        tokenizers = import_extra("tokenizers", "tokens", "Reading a tokenizer.json")
        if not hasattr(tokenizers, "CompiledTokenizer"):
            raise UsageError(f"Reading a tokenizer.json needs tokenizers 1.0 or later, not {tokenizers.__version__}.")
        tokenizers.set_max_threads(1)  # Dask supplies the parallelism.
        try:
            spec = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=dict)
            hidden = _hide_special_tokens(spec, markers)
            # Dropout would give other ids in every run.
            if spec["model"].get("dropout"):
                spec["model"]["dropout"] = None
            spec |= {"padding": None, "truncation": None, "post_processor": None}
            self._tokenizer = tokenizers.Tokenizer.from_str(msgspec.json.encode(spec).decode()).compile()
        except (OSError, ValueError, LookupError, TypeError, AttributeError) as error:
            raise UsageError(f"{path} is not a tokenizer.json that can be loaded ({error!r}).") from error
        self.special = {token: self._tokenizer.token_to_id(alias) for token, alias in hidden.items()}
        ends = [token for token in _USUAL_ENDS if token in self.special]
        self.own_end = ends[0] if len(ends) == 1 else None
        self.largest_id = max(self._tokenizer.get_vocab().values(), default=0)

    def id_of(self, token: str) -> int | None:
        return self.special[token] if token in self.special else self._tokenizer.token_to_id(token)

    def encode(self, texts: Texts) -> Iterable[np.ndarray]:
        encode = self._tokenizer.encode
        # One at a time: the ids come as int64, and a batch of them would not fit the processor's cache.
        for text in texts.to_list():
            encoding = encode(text, add_special_tokens=False, encode_special_tokens=True)
            yield np.from_dlpack(encoding.ids_dlpack)


def _hide_special_tokens(spec: dict[str, Any], markers: tuple[str, ...]) -> dict[str, str]:
    """Rename the special tokens, keeping their ids, and give each one's new name.

    `encode_special_tokens` alone leaves them in the model's own vocabulary, where T5's and XLM-R's models find them.
    """
    aliases = {}
    for token in spec.get("added_tokens") or []:
        if token["special"] or token["content"] in markers:
            name = token["content"]
            # Text has no other way to say a single character. Longer names get noncharacters and a space.
            aliases[name] = name if len(name) == 1 else f"\ufdd0 {name} \ufdd1"
            token |= {"content": aliases[name], "special": True, "normalized": False}
    model, renamed = spec["model"], {name for name, alias in aliases.items() if alias != name}
    if isinstance(model["vocab"], list):
        model["vocab"] = [[aliases.get(piece, piece), score] for piece, score in model["vocab"]]
    else:
        model["vocab"] = {aliases.get(piece, piece): id for piece, id in model["vocab"].items()}
    if model.get("unk_token") in aliases:
        model["unk_token"] = aliases[model["unk_token"]]
    if "merges" in model:
        pairs = (merge.split(" ") if isinstance(merge, str) else merge for merge in model["merges"])
        model["merges"] = [pair for pair in pairs if renamed.isdisjoint((*pair, "".join(pair)))]
    return aliases
