"""Seeded texts that sit on the edges of the heuristic rules."""

import random

from curator_core.data.texts import Texts

_PARTS = (
    *'a b ab the of with The 12 ٣ é 字 😀 ा # ## #1# ... … [...] -» . ? " • - ( ⟩ { [1] [edit] : /'.split(),  # noqa: SIM905
    *("http://", "https://porn", "Read More", "Lorem Ipsum", "USES cookies", "Terms of Use", "JavaScript", "x" * 70),
    *"      \n\n\n\n\t\r\b\v\x1c\x1f\x85\xa0\u2028\u3000",
)


def awkward_texts(count=400, seed=0):
    """Each is drawn from a few parts, so that words, lines and n-grams repeat."""
    rng = random.Random(seed)
    texts = ["", " ", "\n", "\n\n", "a"]
    for _ in range(count):
        parts = [*rng.sample(_PARTS, rng.randint(1, 12)), " ", " ", "\n"]
        texts.append("".join(rng.choices(parts, k=rng.randrange(200))))
    return texts


def column(texts):
    """With gaps between the documents, as after a filter, so that a kernel that reads past one's end is caught."""
    padded = Texts.of([part for text in texts for part in (text, "\n/ab.")])
    return Texts(padded.data, padded.starts[::2], padded.ends[::2])


def spelled(pieces):
    distinct = pieces.distinct.to_list()
    return [[distinct[i] for i in pieces.ids[start:end]] for start, end in zip(*pieces.arrays[1:], strict=True)]
