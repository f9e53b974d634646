"""Prints rensa's CPU seconds for 112 hashes of word 5-grams, shingling included: rensa_signatures.py FILE REPEATS."""

import json
import statistics
import sys
import time
from pathlib import Path

from rensa import RMinHash

texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
seconds = []
for _ in range(int(sys.argv[2])):
    started = time.process_time()
    for text in texts:
        words = text.lower().split()
        signature = RMinHash(112, 1)
        signature.update(list(map(" ".join, zip(*(words[start:] for start in range(5)), strict=False))))
        signature.digest()
    seconds.append(time.process_time() - started)
print(statistics.median(seconds))
