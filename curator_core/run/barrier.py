"""What an output folder stores for one corpus-wide step. docs/dedup.md describes these files."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

import msgspec
import pyarrow as pa

from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder
from curator_core.run.state import Manifest, shards_of


class Keys(msgspec.Struct, frozen=True, gc=False):
    """A shard's file of keys. A shard that gives the same keys again keeps its verdicts."""

    digest: str
    count: int
    size: int


class Receipt(msgspec.Struct, gc=False):
    """Written last, when a shard has reached the barrier."""

    keys: Keys
    spill_size: int


class Entry(msgspec.Struct, frozen=True, gc=False):
    keys: Keys
    serial: int
    """What other shards' verdicts call these keys. It is never used again."""
    round: int = 0
    """The resolve that wrote the shard's verdicts; 0 if it has none."""
    verdicts_size: int = 0
    stranded: int = 0
    """How many keys lost to a survivor that has gone, and can't come back because their input has gone too."""


class Record(msgspec.Struct):
    """The shards that are resolved. Writing it is what makes a resolve count, for all of them at once."""

    round: int = 0
    next_serial: int = 0
    shards: dict[str, Entry] = {}


@dataclass(frozen=True)
class Barrier:
    """The point in a recipe at which shards wait for each other."""

    folder: OutputFolder
    index: int

    @property
    def root(self) -> Location:
        return corpus_state(self.folder) / str(self.index)

    @property
    def waiting(self) -> Location:
        """Holds the text of shards between the two passes."""
        return self.root / "waiting"

    @property
    def exchange(self) -> Location:
        return self.root / "exchange"

    def spill(self, shard: str) -> Location:
        return self.waiting / f"{shard}.spill"

    def receipt(self, shard: str) -> Location:
        return self.waiting / f"{shard}.json"

    def keys(self, shard: str, keys: Keys) -> Location:
        return self.root / f"keys/{shard}.{keys.digest}.arrows"

    def verdicts(self, shard: str, round: int) -> Location:
        return self.root / f"verdicts/{shard}.{round}.arrows"

    def read_keys(self, shard: str, keys: Keys) -> Iterator[pa.Table]:
        return read_tables(self.keys(shard, keys)) if keys.count else iter(())

    def read_verdicts(self, shard: str, entry: Entry) -> Iterator[pa.Table]:
        return read_tables(self.verdicts(shard, entry.round)) if entry.round else iter(())

    def read_record(self) -> Record:
        try:
            return msgspec.json.decode((self.root / "record.json").read_bytes(), type=Record)
        except (FileNotFoundError, msgspec.DecodeError):  # Its shards then count as lost, and are done again.
            return Record()

    def write_record(self, record: Record) -> None:
        self.folder.write_json(self.root / "record.json", record)

    def intact(self) -> set[str]:
        """The resolved shards whose files are all there."""
        sizes = self._sizes()
        entries = self.read_record().shards.items()
        return {shard for shard, entry in entries if self._files(shard, entry).items() <= sizes.items()}

    def arrivals(self) -> dict[str, Keys]:
        """The shards that wait here with their files whole."""
        sizes = self._sizes()
        arrived = {}
        for name, content in self.waiting.read_each([name for name in self.waiting.sizes() if name.endswith(".json")]):
            shard = name.removesuffix(".json")
            try:
                receipt = msgspec.json.decode(content, type=Receipt)
            except msgspec.DecodeError:  # Cut short by a power failure.
                continue
            files = self._files(shard, Entry(receipt.keys, 0)) | {self.spill(shard).url: receipt.spill_size}
            if files.items() <= sizes.items():
                arrived[shard] = receipt.keys
        return arrived

    def dismiss(self, shard: str) -> None:
        self.receipt(shard).remove()
        self.spill(shard).remove()

    def dismiss_all_but(self, shards: Collection[str]) -> None:
        for shard in {name.rpartition(".")[0] for name in self.waiting.sizes()}.difference(shards):
            self.dismiss(shard)

    def tidy(self) -> None:
        """Remove what no resolved shard needs. No shard may be waiting unresolved."""
        used = {url for shard, entry in self.read_record().shards.items() for url in self._files(shard, entry)}
        self.exchange.remove_folder()
        for url in self._sizes():
            if url not in used and url.endswith(".arrows"):
                Location(url).remove()

    def _sizes(self) -> dict[str, int]:
        return {(self.root / name).url: size for name, size in self.root.sizes().items()}

    def _files(self, shard: str, entry: Entry) -> dict[str, int]:
        files = {self.keys(shard, entry.keys).url: entry.keys.size} if entry.keys.count else {}
        return files | ({self.verdicts(shard, entry.round).url: entry.verdicts_size} if entry.round else {})


def corpus_state(folder: OutputFolder) -> Location:
    return folder.state / "corpus"


def read_tables(source: Location) -> Iterator[pa.Table]:
    with source.open() as file:
        for batch in pa.ipc.open_stream(file):
            yield pa.Table.from_batches([batch])


def stranded_notes(folder: OutputFolder, manifest: Manifest) -> list[str]:
    """For the summary: the documents that should come back, but whose input is no longer there."""
    stranded: dict[str, int] = {}
    for index in range(manifest.barriers):
        for shard, entry in Barrier(folder, index).read_record().shards.items():
            stranded[shard] = stranded.get(shard, 0) + entry.stranded
    counts = ((s.url, sum(stranded.get(shard.name, 0) for shard in shards_of(s))) for s in manifest.sources if stranded)
    return [
        f"{count:,} of the documents in {url} were removed as copies of ones that are no longer there. "
        "That file has gone or changed. To bring them back, restore it or run with it again."
        for url, count in counts
        if count
    ]
