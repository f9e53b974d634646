"""The parts of a fastText model's file, .bin or .ftz.

The file is mapped, not read: workers on one machine share its memory, and a large model is ready at once. Going through
it also shows a file that was cut short, on which the library's own loader can run out of memory.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from curator_core.errors import UsageError
from curator_core.io.compression import describe_content
from curator_core.kernels.jit import Bytes, Ints
from curator_core.kernels.subwords import ENTRY_TAIL, Embedding, Matrix, entry_offsets, index_words

HIERARCHICAL, _SOFTMAX = 1, 3
_MAGIC, _VERSION, _SUPERVISED = (793712314).to_bytes(4, "little"), 12, 3
_CENTROIDS = 256
_MOST_BUCKETS = 1 << 28
"""A hundred times fastText's default. A pruned model's size puts no bound on them."""


@dataclass(frozen=True)
class ModelFile:
    labels: list[str]
    label_counts: Ints
    loss: int
    word_ngrams: int
    embedding: Embedding
    output: Matrix

    @property
    def runs_in_kernel(self) -> bool:
        return self.word_ngrams <= 1 and self.loss in (HIERARCHICAL, _SOFTMAX)


def read_model(path: Path) -> ModelFile:
    if not path.is_file():
        raise UsageError(f"{path} is a folder. Name the fastText model in it, a .bin or .ftz file.")
    with path.open("rb") as file:
        head = file.read(64)
    if not head.startswith(_MAGIC):
        content = describe_content(head)
        raise UsageError(f"{path} is not a fastText model" + (f": it holds {content}." if content else "."))
    try:
        return _parse(_Cursor(np.asarray(np.memmap(path, np.uint8, "r"))), path)
    except UsageError:
        raise
    except (ValueError, IndexError, ZeroDivisionError) as error:
        raise UsageError(f"The fastText model {path} is truncated or corrupt ({error}).") from error


class _Cursor:
    def __init__(self, file: Bytes) -> None:
        self.file, self.position = file, 0

    def array(self, dtype: Any, count: int) -> np.ndarray:
        end = self.position + count * np.dtype(dtype).itemsize
        if count < 0 or end > len(self.file):
            raise ValueError(f"it ends after {len(self.file):,} bytes")
        start, self.position = self.position, end
        return self.file[start:end].view(dtype)

    def numbers(self, dtype: Any, count: int) -> list[int]:
        return self.array(dtype, count).tolist()

    def flag(self) -> bool:
        return bool(self.array(np.uint8, 1)[0])


def _parse(cursor: _Cursor, path: Path) -> ModelFile:
    _, version, width, _, _, _, _, word_ngrams, loss, kind, buckets, shortest, longest, _ = cursor.numbers("<i4", 14)
    if version > _VERSION:
        raise UsageError(f"{path} is in version {version} of fastText's format, and the last one known is {_VERSION}.")
    if kind != _SUPERVISED:
        raise UsageError(f"{path} holds word vectors, but a fastText classifier is needed.")
    cursor.array("<f8", 1)
    entries, words, _ = cursor.numbers("<i4", 3)
    _, unpruned = cursor.numbers("<i8", 2)
    if not 0 <= words < entries < len(cursor.file):
        raise ValueError("its dictionary has no labels, or more words than the file can hold")
    offsets = entry_offsets(cursor.file, cursor.position, entries)
    cursor.array(np.uint8, int(offsets[-1]) - cursor.position)
    labels = [cursor.file[offsets[entry] : offsets[entry + 1]].tobytes() for entry in range(words, entries)]
    pairs = cursor.array("<i4", 2 * max(unpruned, 0)).reshape(-1, 2)
    is_quantized = cursor.flag()
    rows = _matrix(cursor, is_quantized)
    output = _matrix(cursor, cursor.flag() and is_quantized)

    if not 0 <= buckets <= _MOST_BUCKETS:
        raise ValueError(f"it claims {buckets:,} buckets")
    grams = buckets if unpruned < 0 else unpruned
    if (rows.shape, output.shape) != ((words + grams, width), (len(labels), width)) or (pairs[:, 1] >= grams).any():
        raise ValueError("its matrices don't fit its dictionary")
    bucket_rows = np.arange(words, words + buckets, dtype=np.int32)
    if unpruned >= 0:
        bucket_rows[:] = -1
        bucket_rows[pairs[:, 0]] = words + pairs[:, 1]
    slots = index_words(cursor.file, offsets[: words + 1], 2 << words.bit_length())
    # Classifiers before version 12 have no character n-grams, whatever their settings say.
    longest = longest if version == _VERSION else 0
    return ModelFile(
        [label[:-ENTRY_TAIL].decode(errors="replace") for label in labels],
        np.frombuffer(b"".join(label[-9:-1] for label in labels), "<i8"),
        loss,
        word_ngrams,
        Embedding(cursor.file, offsets[: words + 1], slots, bucket_rows, rows, shortest, longest),
        output,
    )


def _matrix(cursor: _Cursor, is_quantized: bool) -> Matrix:
    has_norms = is_quantized and cursor.flag()
    height, width = cursor.numbers("<i8", 2)
    if not is_quantized:
        return cursor.array("<f4", height * width).reshape(height, width)
    matrix = _decoded(cursor, cursor.array(np.uint8, *cursor.numbers("<i4", 1)).reshape(height, -1))
    if has_norms:
        matrix *= _decoded(cursor, cursor.array(np.uint8, height).reshape(height, 1))
    matrix.flags.writeable = False
    return matrix


def _decoded(cursor: _Cursor, codes: Bytes) -> Matrix:
    """Each code picks one of 256 centroids for a few columns."""
    _, parts, part_width, last_width = cursor.numbers("<i4", 4)
    columns = []
    for part in range(parts):
        width = part_width if part < parts - 1 else last_width
        columns.append(cursor.array("<f4", _CENTROIDS * width).reshape(_CENTROIDS, width)[codes[:, part]])
    return np.hstack(columns)
