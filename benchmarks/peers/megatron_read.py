"""Read a run's tokens with Megatron's own reader, and compare each document with a plain encoding of its kept text.

Run it where megatron-core and tokenizers 0.x are installed: megatron_read.py OUT TOKENIZER.json EOS_TOKEN
"""

import json
import sys
from pathlib import Path

from megatron.core.datasets.indexed_dataset import IndexedDataset
from tokenizers import Tokenizer

output, tokenizer = Path(sys.argv[1]), Tokenizer.from_file(sys.argv[2])
tokenizer.encode_special_tokens = True
end, differing = tokenizer.token_to_id(sys.argv[3]), 0
for kept in sorted((output / "kept").rglob("*.jsonl")):
    dataset = IndexedDataset(str(output / "tokens" / kept.relative_to(output / "kept").with_suffix("")))
    texts = [json.loads(line)["text"] for line in kept.read_bytes().splitlines()]
    assert dataset.document_indices.tolist() == list(range(len(texts) + 1))
    expected = tokenizer.encode_batch(texts, add_special_tokens=False)
    wrong = sum(dataset[row].tolist() != [*encoding.ids, end] for row, encoding in enumerate(expected))
    print(f"{dataset.path_prefix}: {len(dataset)} documents of {dataset[0].dtype}, {wrong} differ")
    differing += wrong
sys.exit(differing > 0)
