"""What a run stores about itself. docs/output.md describes these files."""

from dataclasses import dataclass
from typing import Any

import msgspec

from curator_core.io import formats
from curator_core.io.reading import Span

FORMAT = 1


class Source(msgspec.Struct, gc=False):
    """An input file that the output folder knows."""

    name: str
    """What its outputs are called, without number and suffix. It never changes."""
    file: str
    """What the ledger calls it."""
    url: str
    size: int
    stamp: str
    head_digest: str
    spans: list[Span]


class Invocation(msgspec.Struct):
    """How the last run was started, for `curate retry` and the report."""

    recipe: str | None
    overrides: list[str]
    inputs: list[str]
    output_format: str
    cluster: str | None = None


class Manifest(msgspec.Struct):
    format: int
    settings: dict[str, str]
    steps: list[dict[str, Any]]
    """Each step's label, class, and scores with their limits."""
    invocation: Invocation
    sources: list[Source]
    versions: dict[str, str] = {}
    barriers: int = 0
    """How many steps look at the whole corpus."""
    owed: list[str] = []
    """Sources whose output a run removed in order to make it again. Any later run finishes them, asked to or not."""


class Marker(msgspec.Struct):
    """A shard is done when its marker is there and every file that it lists has the listed size."""

    files: dict[str, int]
    digest: str
    counts: dict[str, int]
    steps: dict[str, dict[str, int | float]]


@dataclass(frozen=True, slots=True)
class Shard:
    name: str
    file: str
    url: str
    span: Span
    is_whole_file: bool

    @property
    def size(self) -> int:
        return self.span.stop - self.span.start

    @property
    def text_bytes(self) -> int:
        """A guess, for sharing out the work."""
        return self.size * formats.expansion(self.url)


def shards_of(source: Source) -> list[Shard]:
    return [
        Shard(f"{source.name}.{index:05d}", source.file, source.url, span, len(source.spans) == 1)
        for index, span in enumerate(source.spans)
    ]
