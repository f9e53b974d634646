description: English prose for an uncased BERT, by Gopher's filters and the character normalizer.
steps:
  - Sequential:
      - GopherRepetitionFilter
      - GopherQualityFilter
  - NormalizeCharacters: {do_lower: true}
