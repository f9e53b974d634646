description: Word count, tokenizer fertility and the character normalizer.
steps:
  - WordCountFilter: {min_words: 50}
  - TokenizerFertilityFilter: {path_to_tokenizer: google-t5/t5-small}
  - NormalizeCharacters: {do_lower: true}
