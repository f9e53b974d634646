"""datatrove from WARC to GPT-2 tokens, with FineWeb's steps: datatrove_fineweb.py INPUT OUTPUT LID_MODEL TOKENIZER.

FineWeb's URL block list is left out, since the common-crawl recipe has none.
"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import dedup, filters
from datatrove.pipeline.extractors import Trafilatura
from datatrove.pipeline.formatters import PIIFormatter
from datatrove.pipeline.readers import JsonlReader, WarcReader
from datatrove.pipeline.tokens import DocumentTokenizer
from datatrove.pipeline.writers import JsonlWriter
from fasttext.FastText import _FastText

inputs, output, lid_model, tokenizer = sys.argv[1:]
language = filters.LanguageFilter(languages=["en"])
# Each stage is copied before it runs, and a loaded model can't be, so the class holds it.
type(language.model).model = _FastText(lid_model)
filtered, signatures, buckets, copies = (f"{output}/{name}" for name in ("filtered", "signatures", "buckets", "copies"))
stages = {
    "filter": [
        WarcReader(inputs),
        Trafilatura(favour_precision=True),
        language,
        filters.GopherRepetitionFilter(),
        filters.GopherQualityFilter(),
        filters.C4QualityFilter(filter_no_terminal_punct=False),
        filters.FineWebQualityFilter(),
        JsonlWriter(filtered, compression=None),
    ],
    "sign": [JsonlReader(filtered), dedup.MinhashDedupSignature(signatures)],
    "bucket": [dedup.MinhashDedupBuckets(signatures, buckets)],
    "cluster": [dedup.MinhashDedupCluster(buckets, copies)],
    "write": [
        JsonlReader(filtered),
        dedup.MinhashDedupFilter(copies),
        PIIFormatter(),
        JsonlWriter(f"{output}/kept", compression=None),
        DocumentTokenizer(
            f"{output}/tokens", tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>", shuffle_documents=False
        ),
    ],
}
for name, steps in stages.items():
    tasks = dedup.MinhashConfig().num_buckets if name == "bucket" else 1
    LocalPipelineExecutor(steps, tasks=tasks, workers=1, logging_dir=f"{output}/logs/{name}").run()
