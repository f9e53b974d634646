description: FineWeb's four heuristic filters, then its MinHash dedup (Penedo et al. 2024).
steps:
  - Sequential:
      - GopherRepetitionFilter
      - GopherQualityFilter
      - C4QualityFilter: {filter_no_terminal_punct: false}
      - FineWebQualityFilter
  - FuzzyDuplicates
