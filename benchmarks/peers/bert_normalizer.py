"""Print the median CPU seconds that tokenizers' BertNormalizer takes on a JSON Lines file's texts."""

import json
import statistics
import sys
import time
from pathlib import Path

from tokenizers.normalizers import BertNormalizer

texts = [json.loads(line)["text"] for line in Path(sys.argv[1]).read_bytes().splitlines()]
normalizer, seconds = BertNormalizer(lowercase=True), []
for _ in range(int(sys.argv[2])):
    started = time.process_time()
    normalized = [normalizer.normalize_str(text) for text in texts]
    seconds.append(time.process_time() - started)
print(statistics.median(seconds))
