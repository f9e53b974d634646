"""The output folder and its hidden state."""

import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from uuid import uuid4

import msgspec

from curator_core.errors import UsageError
from curator_core.io.listing import STATE_FOLDER
from curator_core.io.storage import Location
from curator_core.run.state import FORMAT, Manifest, Marker

SUMMARY = "summary.json"
_PUBLIC = ("kept", "ledger", "quarantine", "tokens")
_decode_marker = msgspec.json.Decoder(Marker).decode


@dataclass(frozen=True)
class OutputFolder:
    root: Location

    @property
    def state(self) -> Location:
        return self.root / STATE_FOLDER

    @property
    def scratch(self) -> Location:
        """For what lives only as long as one run."""
        return self.state / "scratch"

    def new_staged_file(self) -> Path:
        """A local path to write at, from which `move_to` publishes in one step."""
        folder = Path(self.scratch.url if self.root.is_local else tempfile.gettempdir())
        folder.mkdir(parents=True, exist_ok=True)
        return folder / f"curator-{uuid4().hex}"

    def write_json(self, target: Location, value: Any, indent: int = -1) -> None:
        staged = self.new_staged_file()
        content = msgspec.json.encode(value)
        staged.write_bytes(content if indent < 0 else msgspec.json.format(content, indent=indent) + b"\n")
        Location(str(staged)).move_to(target)

    def check_is_ours(self) -> None:
        """Refuse a folder in which a run would replace or mix with what something else wrote."""
        if self.root.fs.isfile(self.root.path):
            raise UsageError(f"The output {self.root} is a file, not a folder.")
        if not (self.state / "manifest.json").exists():
            for name in (*_PUBLIC, SUMMARY):
                if (self.root / name).exists() and (self.root / name).sizes():
                    raise UsageError(f"{self.root} already holds {name}, which curate did not write there.")

    def read_manifest(self) -> Manifest | None:
        try:
            content = (self.state / "manifest.json").read_bytes()
            version = msgspec.json.decode(content, type=_Versioned).format
            if version != FORMAT:
                raise UsageError(f"{self.root} has format {version}; this release reads format {FORMAT}. Upgrade it.")
            return msgspec.json.decode(content, type=Manifest)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except msgspec.DecodeError as error:
            raise UsageError(f"{self.state}/manifest.json is damaged ({error}). Use a new output folder.") from error

    def require_manifest(self) -> Manifest:
        manifest = self.read_manifest()
        if manifest is None:
            raise UsageError(f"{self.root} is not the output folder of a run.")
        return manifest

    def write_manifest(self, manifest: Manifest) -> None:
        self.write_json(self.state / "manifest.json", manifest)

    def marker_location(self, shard: str) -> Location:
        return self.state / f"shards/{shard}.json"

    def markers(self) -> Iterator[tuple[str, Marker, bool]]:
        """Each shard that has a marker, and whether it is done."""
        sizes = {f"{folder}/{name}": size for folder in _PUBLIC for name, size in (self.root / folder).sizes().items()}
        for name in sorted((self.state / "shards").sizes()):
            shard = name.removesuffix(".json")
            try:
                marker = _decode_marker(self.marker_location(shard).read_bytes())
            except (msgspec.DecodeError, FileNotFoundError):  # Cut short by a power failure, or just removed.
                continue
            yield shard, marker, all(sizes.get(file) == size for file, size in marker.files.items())

    def remove_shard(self, shard: str, files: list[str]) -> None:
        """The marker goes last, since it is the only record of which files are ours."""
        for file in files:
            if file.partition("/")[0] in _PUBLIC and ".." not in file.split("/"):
                (self.root / file).remove()
        self.marker_location(shard).remove()

    def read_failures(self) -> dict[str, str]:
        """Why each shard failed when it was last tried."""
        try:
            return msgspec.json.decode((self.state / "failures.json").read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):
            return {}

    def write_failures(self, failures: dict[str, str]) -> None:
        self.write_json(self.state / "failures.json", failures)


class _Versioned(msgspec.Struct):
    format: int
