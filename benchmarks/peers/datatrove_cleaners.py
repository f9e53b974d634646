"""datatrove's language ID, PII or Unicode step, from JSON Lines to JSON Lines: JOB INPUT OUTPUT [MODEL]."""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.filters import LanguageFilter
from datatrove.pipeline.formatters import FTFYFormatter, PIIFormatter
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.writers import JsonlWriter
from datatrove.utils.lid import FT176LID

job, inputs, output, *model = sys.argv[1:]
if job == "language":
    FT176LID.MODEL_URL = model[0]
step = {"language": lambda: LanguageFilter(["en"]), "pii": PIIFormatter, "unicode": FTFYFormatter}[job]()
pipeline = [JsonlReader(inputs), step, JsonlWriter(f"{output}/kept", compression=None)]
LocalPipelineExecutor(pipeline, logging_dir=f"{output}/logs").run()
