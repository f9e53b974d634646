"""One Parquet schema for inputs whose columns differ."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from curator_core.io import formats
from curator_core.io.arrow_output import to_table
from curator_core.io.listing import InputFile
from curator_core.io.sampling import first_batches
from curator_core.io.storage import Location
from curator_core.recipe.model import Recipe
from curator_core.run.state import Source

_OWN_COLUMNS = ("parquet", "delimited")


def shared_columns(sources: Sequence[Source], recipe: Recipe) -> pa.Schema | None:
    """The columns that every Parquet file in `kept/` gets. None if all inputs give the same ones anyway."""
    readers = {formats.reader_name(source.url) for source in sources}
    if len(readers) == 1 and readers.isdisjoint(_OWN_COLUMNS):
        return None
    schemas = list(dict.fromkeys(_schemas(sources, recipe)))
    if len(schemas) < 2:
        return None
    columns: dict[str, pa.Field] = {}
    for field in (field for schema in schemas for field in schema):
        if field.name not in columns or pa.types.is_null(columns[field.name].type):
            columns[field.name] = field.with_nullable(True)
    return pa.schema(columns.values())


def _schemas(sources: Sequence[Source], recipe: Recipe) -> Iterator[pa.Schema]:
    sampled = set()
    for source in sources:
        reader = formats.reader_name(source.url)
        if reader in _OWN_COLUMNS or reader not in sampled:
            file = InputFile(Location(source.url), source.file, source.size, source.stamp)
            for batch in first_batches([file], recipe.text_field, recipe.id_field, recipe.needs_text):
                sampled.add(reader)
                yield to_table(batch, recipe.named_fields()).schema
