"""NeMo Curator's fertility filter alone, JSON Lines to JSON Lines: nemo_fertility.py INPUT OUTPUT MODEL."""

import sys

import dask
from nemo_curator import ScoreFilter
from nemo_curator.datasets import DocumentDataset
from nemo_curator.filters import TokenizerFertilityFilter

inputs, output, model = sys.argv[1:]
# Without a cluster, which is NeMo's cheapest way to run.
with dask.config.set(scheduler="synchronous"):
    ScoreFilter(TokenizerFertilityFilter(model))(
        DocumentDataset.read_json(inputs, files_per_partition=1, blocksize=None)
    ).to_json(output)
