"""datatrove writing Megatron files: datatrove_tokens.py TOKENIZER.json INPUT OUTPUT."""

import sys

from datatrove.executor import LocalPipelineExecutor
from datatrove.pipeline.readers import JsonlReader
from datatrove.pipeline.tokens import MegatronDocumentTokenizer

tokenizer, inputs, output = sys.argv[1:]
writer = MegatronDocumentTokenizer(f"{output}/tokens", tokenizer_name_or_path=tokenizer, eos_token="<|endoftext|>")
LocalPipelineExecutor([JsonlReader(inputs), writer], logging_dir=f"{output}/logs").run()
