description: From WARC files to GPT-2 tokens of clean English text, with FineWeb's steps (Penedo et al. 2024).
steps:
  - ExtractText
  - LanguageFilter: {languages: [en], min_score: 0.65}
  - Sequential:
      - GopherRepetitionFilter
      - GopherQualityFilter
      - C4QualityFilter: {filter_no_terminal_punct: false}
      - FineWebQualityFilter
  - FuzzyDuplicates
  - PiiRedactor
  - WriteTokens: {tokenizer: openai-community/gpt2}
