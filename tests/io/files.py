"""Reading one file as a shard does, without a run around it."""

from curator_core.data.frames import to_frame
from curator_core.io import formats
from curator_core.io.reading import Request, Span
from curator_core.io.storage import Location


def read_file(path, content=None, **options):
    """The documents as dicts, and the unreadable records."""
    if content is not None:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    batches = list(formats.read(Request(Location.of(path), path.name, Span(0, path.stat().st_size), **options)))
    documents = [row for batch in batches for row in to_frame(batch).to_dict("records")]
    return documents, [record for batch in batches for record in batch.unreadable]
