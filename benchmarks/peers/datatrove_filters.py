"""datatrove's filters, JSON Lines to JSON Lines: datatrove_filters.py FILTERS.json INPUT OUTPUT."""

import json
import sys
from pathlib import Path

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline import filters
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

recipe, inputs, output = sys.argv[1:]
steps = [getattr(filters, name)(**settings) for name, settings in json.loads(Path(recipe).read_text())]
pipeline = [JsonlReader(inputs), *steps, JsonlWriter(f"{output}/kept", compression=None)]
LocalPipelineExecutor(pipeline, logging_dir=f"{output}/logs").run()
