"""A fastText classifier that takes a column of text."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from curator_core.data.pieces import Pieces
from curator_core.data.texts import Texts
from curator_core.errors import import_extra
from curator_core.filters.fasttext_file import HIERARCHICAL, read_model
from curator_core.kernels import subwords, whitespace
from curator_core.kernels.jit import Floats, Ints
from curator_core.kernels.subwords import Matrix
from curator_core.modules.files import File
from curator_core.modules.loading import once_per_version

MODEL = File(("model.bin", "model.ftz"))
_PREFIX = "__label__"
_PROBABILITIES_AT_ONCE = 1 << 20


class Classifier:
    """Gives fastText's probabilities for the whole text, its line breaks read as spaces.

    A model that takes words one by one, as the language models do, runs in a kernel. The library runs the others.
    """

    def __init__(self, path: Path) -> None:
        self._file = read_model(path)
        self.labels = [bare(label) for label in self._file.labels]
        self._weights = np.ascontiguousarray(self._file.output.T)
        self._tree = _huffman_tree(self._file.label_counts) if self._file.loss == HIERARCHICAL else None
        self._library = None
        if not self._file.runs_in_kernel:
            self._library = import_extra("fasttext", "fasttext", f"The model {path.name}").load_model(str(path))

    def best(self, texts: Texts, among: Ints | None = None) -> tuple[Ints, Floats]:
        """The likeliest label, or the likeliest of some, with its probability. A blank text gives -1 and 0."""
        among = np.arange(len(self.labels)) if among is None else among
        labels, scores = np.full(len(texts), -1), np.zeros(len(texts))
        for rows, probabilities in self._probabilities(texts):
            chosen = probabilities[:, among]
            labels[rows], scores[rows] = among[chosen.argmax(axis=1)], chosen.max(axis=1)
        return labels, scores

    def _probabilities(self, texts: Texts) -> Iterator[tuple[Ints, Matrix]]:
        filled = np.flatnonzero(whitespace.count_words(*texts.arrays))
        step = max(_PROBABILITIES_AT_ONCE // max(self._weights.shape), 1)
        for rows in (filled[start : start + step] for start in range(0, len(filled), step)):
            part = Texts(texts.data, texts.starts[rows], texts.ends[rows])
            yield rows, self._by_kernel(part) if self._library is None else self._by_library(part)

    def _by_kernel(self, texts: Texts) -> Matrix:
        words = Pieces.of(texts, *whitespace.split_words(*texts.arrays, True))
        vectors = subwords.mean_vectors(*words.arrays, *words.distinct.arrays, self._file.embedding)
        logits = subwords.multiply(vectors, self._weights).astype(np.float64)
        if self._tree is None:
            shares = np.exp(logits - logits.max(axis=1, keepdims=True))
            return (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32)
        # Each inner node hands its probability on to its two children.
        rights, leaves = 0.5 + 0.5 * np.tanh(logits.T / 2), len(self.labels)
        nodes = np.ones((2 * leaves - 1, len(texts)))
        for inner, (left, right) in reversed(list(enumerate(self._tree))):
            nodes[right] = nodes[leaves + inner] * rights[inner]
            nodes[left] = nodes[leaves + inner] - nodes[right]
        return nodes[:leaves].T.astype(np.float32)

    def _by_library(self, texts: Texts) -> Matrix:
        assert self._library is not None
        columns = {label: column for column, label in enumerate(self._file.labels)}
        probabilities = np.zeros((len(texts), len(columns)), np.float32)
        answers = self._library.predict([text.replace("\n", " ") for text in texts.to_list()], k=-1)
        for row, (labels, scores) in enumerate(zip(*answers, strict=True)):
            probabilities[row, [columns[label] for label in labels]] = scores
        # The library adds 0.00001 to keep clear of log(0).
        return np.minimum(probabilities, 1)


_load = once_per_version(Classifier)


def load_classifier(reference: str | Path) -> Classifier:
    return _load(MODEL.locate(reference))


def bare(label: str) -> str:
    return label.removeprefix(_PREFIX)


def _huffman_tree(label_counts: Ints) -> list[tuple[int, int]]:
    """The children of each inner node. Labels come commonest first, and a tie goes to the inner node."""
    counts, children = label_counts.tolist(), []
    leaf, inner = len(counts) - 1, len(counts)
    for _ in range(len(label_counts) - 1):
        pair: list[int] = []
        while len(pair) < 2:
            if leaf >= 0 and (inner == len(counts) or counts[leaf] < counts[inner]):
                pair.append(leaf)
                leaf -= 1
            else:
                pair.append(inner)
                inner += 1
        children.append((pair[0], pair[1]))
        counts.append(counts[pair[0]] + counts[pair[1]])
    return children
