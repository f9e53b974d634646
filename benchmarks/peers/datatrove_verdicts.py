"""What datatrove's FineWeb filters say about each document. Run in its environment: FILTERS.json IN.jsonl OUT.jsonl"""

import json
import sys
from functools import lru_cache
from pathlib import Path

from datatrove.data import Document
from datatrove.pipeline import filters
from datatrove.utils import text as splitting

# With room for a document's lines, the two C4 filters split each into sentences once between them.
splitting.split_into_parts = lru_cache(4096)(splitting.split_into_parts.__wrapped__)


def verdict(step, text):
    """The rule that fires ("" for none), and the new text if it changed."""
    document = Document(text, "")
    try:
        result = step.filter(document)
    except ZeroDivisionError:
        return None
    return ["" if result is True else result[1], None if document.text == text else document.text]


def verdicts(steps, text):
    """Of each step alone, and then of the chain of all but the last."""
    alone = [verdict(step, text) for step in steps]
    current = text
    for step, known in zip(steps[:-1], alone[:-1], strict=True):
        rule, changed = (known if current == text else verdict(step, current)) or ["crash", None]
        if rule:
            return [*alone, [rule, None]]
        current = current if changed is None else changed
    return [*alone, ["", None if current == text else current]]


if __name__ == "__main__":
    recipe, source, target = map(Path, sys.argv[1:])
    steps = [getattr(filters, name)(**settings) for name, settings in json.loads(recipe.read_text())]
    with source.open("rb") as lines, target.open("a", buffering=1) as output:
        for line in lines:
            print(json.dumps(verdicts(steps, json.loads(line)["text"])), file=output)
