"""Made-up pages, and slow, obvious versions of what the steps do to them."""

import random
import re

_WORDS = [f"w{number}" for number in range(50_000)]


def page(seed, words=200):
    return " ".join(random.Random(seed).choices(_WORDS, k=words))


def edited(text, changes, seed=0):
    words, chance = text.split(), random.Random(seed)
    for position in chance.sample(range(len(words)), changes):
        words[position] = f"x{chance.random()}".replace(".", "")
    return " ".join(words)


def jaccard(left, right, n=5):
    first, second = (
        {tuple(words[start : start + n]) for start in range(len(words) - n + 1)}
        for words in (re.findall(r"\w+", text.lower()) for text in (left, right))
    )
    return len(first & second) / len(first | second)


def mixed_corpus(seed, size=300):
    """Copies, near copies, copies of those, and a line that many share."""
    chance, texts = random.Random(seed), []
    for number in range(size):
        kind = chance.random() if texts else 1
        if kind < 0.15:
            texts.append(chance.choice(texts))
        elif kind < 0.5:
            texts.append(edited(chance.choice(texts), chance.randint(1, 6), f"{seed}-{number}"))
        else:
            texts.append(page(f"{seed}-{number}") + chance.choice(["", "\nAccept all cookies"]))
    return texts


def outcome(step, texts, **fields):
    """The texts that a step keeps of one batch, and for each removed position its duplicate_of and similarity."""
    import pyarrow as pa

    from curator_core.data.batch import Batch
    from curator_core.data.records import TableRecords

    columns = {"id": [str(n) for n in range(len(texts))], "text": pa.array(texts, pa.string()), **fields}
    batch = Batch(TableRecords(pa.table(columns)))
    step.process(batch)
    removed = {}
    for rejection in batch.trail.rejections:
        names = rejection.duplicate_of.to_list() if rejection.duplicate_of else [None] * len(rejection.rows)
        similarities = [None] * len(names) if rejection.similarity is None else rejection.similarity
        removed |= dict(zip(rejection.rows.tolist(), zip(names, similarities, strict=True), strict=True))
    return batch.texts().to_list(), removed
