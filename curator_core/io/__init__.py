"""Finding, reading and writing files of documents."""
