"""NeMo Curator's filters, JSON Lines to JSON Lines: nemo_filters.py FILTERS.json INPUT OUTPUT."""

import json
import sys
from pathlib import Path

import dask
from nemo_curator import ScoreFilter, Sequential, filters
from nemo_curator.datasets import DocumentDataset

recipe, inputs, output = sys.argv[1:]
steps = [ScoreFilter(getattr(filters, name)(**settings)) for name, settings in json.loads(Path(recipe).read_text())]
# Without a cluster, which is NeMo's cheapest way to run.
with dask.config.set(scheduler="synchronous"):
    # Read by blocks, it fails on fields that only later records have.
    Sequential(steps)(DocumentDataset.read_json(inputs, files_per_partition=1, blocksize=None)).to_json(output)
