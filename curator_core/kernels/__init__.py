"""Arrays in, arrays out. A column of text is `data` (UTF-8 bytes) with each document's `starts` and `ends` in it."""
