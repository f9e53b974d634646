"""What NeMo Curator's filters say about each document. Run in its environment: FILTERS.json IN.jsonl OUT.jsonl"""

import json
import sys
from pathlib import Path

from nemo_curator import filters


def verdict(step, text):
    """The score, and whether it passes."""
    try:
        score = step.score_document(text)
    except (ZeroDivisionError, ValueError):
        return None
    return [score, step.keep_document(score)]


if __name__ == "__main__":
    recipe, source, target = map(Path, sys.argv[1:])
    steps = [getattr(filters, name)(**settings) for name, settings in json.loads(recipe.read_text())]
    with source.open("rb") as lines, target.open("a", buffering=1) as output:
        for line in lines:
            text = json.loads(line)["text"]
            print(json.dumps([verdict(step, text) for step in steps]), file=output)
