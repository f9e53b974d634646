"""The number of tokens that SentencePiece gives each text, found as quickly as the model allows."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from string import ascii_letters
from typing import Any

import numpy as np
import sentencepiece

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.io.tables import encoding_fault
from curator_core.kernels import merges, piece_text, unigram
from curator_core.kernels.jit import Ints
from curator_core.kernels.tries import Trie, build_trie
from curator_core.modules.loading import once_per_version
from curator_core.modules.piece_models import describe_model, load_piece_model

MIRRORED_RELEASES = ("0.2.3",)
"""The releases whose normalizer and float arithmetic the kernels repeat. Any other does the counting itself."""
_SPACE = "\u2581"
_UNKNOWN_PENALTY = np.float32(10)
_LONGEST_SYMBOL = 64
"""SentencePiece stops looking after this many user-defined pieces that start at one place."""
_Splitter = Callable[[Texts], Pieces]


@once_per_version
def token_counter(path: Path) -> Callable[[Texts], Ints]:
    processor = load_piece_model(path)
    model = describe_model(processor)
    kinds, spec = model.SentencePiece, model.normalizer_spec
    scores: dict[int, dict[str, float]] = {kind: {} for kind in kinds.Type.values()}
    for piece in model.pieces:
        scores[piece.type][piece.piece] = piece.score
    normal, symbols = scores[kinds.NORMAL], scores[kinds.USER_DEFINED]
    if not (sentencepiece.__version__ in MIRRORED_RELEASES and _keeps_words_apart(model, scores)):
        return partial(count_whole, processor)

    rules = piece_text.read_rules(
        spec.precompiled_charsmap, map(str.encode, symbols), spec.add_dummy_prefix, spec.remove_extra_whitespaces
    )
    # With a known letter before each cut, no run of unknowns, which is one token, is cut in two.
    at_marks = normal.keys() >= set(ascii_letters) and not any(map(piece_text.MARK_CUT.search, (*normal, *symbols)))
    split = partial(_words, rules, at_marks)
    if model.trainer_spec.model_type == model.trainer_spec.UNIGRAM:
        return partial(_count_unigram, split, _unigram(normal, list(symbols), model.trainer_spec.byte_fallback))
    # The words come normalized, and normalizing twice is not always the same as once.
    spec.precompiled_charsmap, spec.add_dummy_prefix, spec.remove_extra_whitespaces = b"", False, False
    processor = sentencepiece.SentencePieceProcessor(model_proto=model.SerializeToString())
    tries = _trie(_ranks(normal)), _trie(dict.fromkeys(symbols, 0.0))
    return partial(_count_merged, split, *tries, model.trainer_spec.byte_fallback, processor)


def count_whole(processor: sentencepiece.SentencePieceProcessor, texts: Texts) -> Ints:
    encoded = processor.encode(list(map(bytes, texts.views())), num_threads=1)
    return np.fromiter(map(len, encoded), np.int64, len(texts))


def _keeps_words_apart(model: Any, scores: dict[int, dict[str, float]]) -> bool:
    """Whether every word starts a new token, and the model has nothing else that the kernels leave out."""
    trainer, kinds = model.trainer_spec, model.SentencePiece
    normal, symbols = scores[kinds.NORMAL], scores[kinds.USER_DEFINED]
    return (
        # What an unused piece of a BPE model breaks into depends on the rest of the text.
        (trainer.model_type == trainer.UNIGRAM or (trainer.model_type == trainer.BPE and not scores[kinds.UNUSED]))
        and model.normalizer_spec.escape_whitespaces
        and not encoding_fault(piece_text.split_charsmap(model.normalizer_spec.precompiled_charsmap)[1])
        and not trainer.treat_whitespace_as_suffix
        and trainer.unk_piece in scores[kinds.UNKNOWN]
        and _SPACE in normal
        and all(
            isinstance(piece, str) and " " not in piece and "\0" not in piece and _SPACE not in piece.lstrip(_SPACE)
            for piece in (*normal, *symbols)
        )
        and all(len(symbol) <= _LONGEST_SYMBOL for symbol in symbols)
        and (trainer.model_type == trainer.BPE or max(map(abs, normal.values())) < 1e9)
    )


def _unigram(normal: dict[str, float], symbols: list[str], byte_fallback: bool) -> unigram.Unigram:
    scores = normal | {symbol: 0.1 * (len(symbol.encode()) - 1) for symbol in symbols}
    unknown_score = np.float32(min(normal.values())) - _UNKNOWN_PENALTY
    largest = max(map(abs, [float(unknown_score), *scores.values()]))
    return unigram.Unigram(_trie(scores), unknown_score, largest, byte_fallback)


def _trie(values: dict[str, float]) -> Trie:
    return build_trie({piece.replace(_SPACE, " ").encode(): value for piece, value in values.items()})


def _ranks(scores: dict[str, float]) -> dict[str, float]:
    """BPE compares scores by their bits, which puts -0.0 below 0.0."""
    bits = np.array(list(scores.values()), np.float32).view(np.int32)
    ranks = np.unique(np.where(bits < 0, bits ^ 0x7FFFFFFF, bits), return_inverse=True)[1]
    return dict(zip(scores, ranks.tolist(), strict=True))


def _words(rules: piece_text.Rules, at_marks: bool, texts: Texts) -> Pieces:
    normalized = Texts.packed(*piece_text.normalize(*texts.arrays, rules))
    return Pieces.of(normalized, *piece_text.split_words(*normalized.arrays, at_marks)).compact()


def _count_unigram(split: _Splitter, model: unigram.Unigram, texts: Texts) -> Ints:
    words = split(texts)
    return unigram.count_tokens(*words.arrays, words.distinct.arrays, model)


def _count_merged(
    split: _Splitter,
    pieces: Trie,
    symbols: Trie,
    byte_fallback: bool,
    processor: sentencepiece.SentencePieceProcessor,
    texts: Texts,
) -> Ints:
    """BPE merges by rank and adds no scores, so a word has the same tokens wherever it stands."""
    words = split(texts)
    counts = merges.count_merged(*words.distinct.arrays, pieces, symbols, byte_fallback)
    left_out = np.flatnonzero(counts == merges.LEFT_OUT)
    counts[left_out] = count_whole(processor, words.distinct.take(left_out))
    return words.sum(counts)
