"""datatrove reading and writing JSON Lines with no steps: datatrove_copy.py INPUT OUTPUT [gzip]."""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter

inputs, output, *compression = sys.argv[1:]
writer = JsonlWriter(f"{output}/kept", compression=compression[0] if compression else None)
LocalPipelineExecutor([JsonlReader(inputs), writer], logging_dir=f"{output}/logs").run()
