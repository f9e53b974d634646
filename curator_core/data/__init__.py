"""Documents in memory: columns of text, records as they were read, and the batch that steps work on."""
