"""datatrove's deduplication, every stage: datatrove_dedup.py exact|fuzzy|clusters INPUT OUTPUT.

`clusters` is `fuzzy` that also writes the removed documents, and gives each document its cluster.
"""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.dedup import exact_dedup, minhash
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

kind, inputs, output = sys.argv[1:]
signatures, buckets, removals = (f"{output}/{name}" for name in ("signatures", "buckets", "removals"))
writer = JsonlWriter(f"{output}/kept", compression=None)


def text_of(document) -> str:
    return document.text


if kind == "exact":
    config = exact_dedup.ExactDedupConfig(content_getter=text_of)
    stages = [
        ([JsonlReader(inputs), exact_dedup.ExactDedupSignature(signatures, config)], 1),
        ([exact_dedup.ExactFindDedups(signatures, removals, config)], 1),
        ([JsonlReader(inputs), exact_dedup.ExactDedupFilter(removals, config), writer], 1),
    ]
else:
    explains = kind == "clusters"
    removed = JsonlWriter(f"{output}/removed", compression=None) if explains else None
    stages = [
        ([JsonlReader(inputs), minhash.MinhashDedupSignature(signatures)], 1),
        ([minhash.MinhashDedupBuckets(signatures, buckets)], minhash.MinhashConfig().num_buckets),
        ([minhash.MinhashDedupCluster(buckets, removals, save_cluster_id=explains)], 1),
        ([JsonlReader(inputs), minhash.MinhashDedupFilter(removals, removed, load_cluster_ids=explains), writer], 1),
    ]
for number, (pipeline, tasks) in enumerate(stages):
    LocalPipelineExecutor(pipeline, tasks=tasks, workers=1, logging_dir=f"{output}/logs/{number}").run()
