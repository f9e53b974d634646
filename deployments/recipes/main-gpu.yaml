description: The main job, with the normalizer on cuDF.
steps:
  - WordCountFilter: {min_words: 50}
  - TokenizerFertilityFilter: {path_to_tokenizer: google-t5/t5-small}
  - ToBackend: {backend: cudf}
  - NormalizeCharacters: {do_lower: true, device: gpu}
  - ToBackend: {backend: pandas}
