"""The output folder and its hidden state."""

import tempfile
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path, PurePosixPath
from typing import Any
from uuid import uuid4

import msgspec

from curator_core.errors import UsageError
from curator_core.io.listing import STATE_FOLDER
from curator_core.io.storage import Location
from curator_core.run.state import FORMAT, Manifest, Marker

SUMMARY = "summary.json"
REPORT = "report.html"
HELD = "held"
_PUBLIC = ("kept", "ledger", "quarantine", "tokens")
_decode_marker = msgspec.json.Decoder(Marker).decode


class RunIsOver(PermissionError):
    """The run that a worker serves has ended, or another has taken its folder over."""


@dataclass(frozen=True)
class OutputFolder:
    root: Location
    run_id: str | None = None
    """The run that writes through this object. It can do so only while it holds the folder's lock."""

    @property
    def state(self) -> Location:
        return self.root / STATE_FOLDER

    @property
    def scratch(self) -> Location:
        """For what lives only as long as one run."""
        return self.state / "scratch"

    @property
    def staging(self) -> Location:
        """Made and removed with the lock. A worker that outlives its run loses its files with it, and can't commit."""
        return self.state / f"runs/{self.run_id or 'unlocked'}"

    def is_held(self) -> bool:
        return self.run_id is None or (self.staging / HELD).exists()

    def check_is_held(self) -> None:
        if not self.is_held():
            raise RunIsOver(f"This run no longer holds {self.root}.")

    def new_staged_file(self) -> Path:
        """A local path to write at, from which `move_to` publishes in one step."""
        if not self.root.is_local:
            return Path(_temporary_folder().name, uuid4().hex)
        if self.run_id is None:
            self.staging.make_folder()
        return Path(self.staging.url, uuid4().hex)

    def write_json(self, target: Location, value: Any, indent: int = -1) -> None:
        content = msgspec.json.encode(value)
        if indent >= 0:
            content = msgspec.json.format(content, indent=indent) + b"\n"
        self._write(target, [content])

    def _write(self, target: Location, pieces: Iterable[bytes]) -> None:
        if self.root.is_local:
            staged = self.new_staged_file()
            with staged.open("wb") as file:
                file.writelines(pieces)
            Location(str(staged)).move_to(target)
        else:
            self.check_is_held()
            target.write_bytes(b"".join(pieces))

    def check_is_ours(self) -> None:
        """Refuse a folder in which a run would replace or mix with what something else wrote."""
        if self.root.fs.isfile(self.root.path):
            raise UsageError(f"The output {self.root} is a file, not a folder.")
        if not (self.state / "manifest.json").exists():
            for name in (*_PUBLIC, SUMMARY):
                if self.root.fs.isfile((self.root / name).path) or (self.root / name).sizes():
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
        self._write(self.state / "manifest.json", _encode_in_pieces(manifest))

    def marker_location(self, shard: str) -> Location:
        return self.state / f"shards/{shard}.json"

    def markers(self) -> Iterator[tuple[str, Marker, bool]]:
        """Each shard that has a marker, and whether it is done."""
        # Hashes take a third of the memory that 200,000 names would.
        present = {_key(f"{top}/{name}", size) for top in _PUBLIC for name, size in (self.root / top).iter_sizes()}
        markers = self.state / "shards"
        for name, content in markers.read_each(sorted(markers.sizes())):
            shard = name.removesuffix(".json")
            try:
                marker = _decode_marker(content)
            except msgspec.DecodeError:  # Cut short by a power failure.
                continue
            yield shard, marker, all(_key(file, size) in present for file, size in marker.files.items())

    def files_of(self, shard: str) -> set[str]:
        try:
            return set(_decode_marker(self.marker_location(shard).read_bytes()).files)
        except (FileNotFoundError, msgspec.DecodeError):
            return set()

    def remove_shard(self, shard: str) -> None:
        """The marker goes last, since it is the only record of which files are ours."""
        self.check_is_held()
        self.remove_files(self.files_of(shard))
        self.marker_location(shard).remove()

    def remove_files(self, files: Iterable[str]) -> None:
        for file in files:
            self.check_is_held()
            if file.partition("/")[0] in _PUBLIC and ".." not in file.split("/"):
                (self.root / file).remove()
                if self.root.is_local:
                    self._remove_emptied_folders(file)

    def _remove_emptied_folders(self, file: str) -> None:
        """An empty partition would look to a reader like one that exists."""
        with suppress(OSError):
            for parent in PurePosixPath(file).parents[: -1 if file.startswith("tokens/") else -2]:
                Path(self.root.url, parent).rmdir()

    def read_failures(self) -> dict[str, str]:
        """Why each shard failed when it was last tried."""
        try:
            return msgspec.json.decode((self.state / "failures.json").read_bytes(), type=dict[str, str])
        except (FileNotFoundError, msgspec.DecodeError):
            return {}

    def write_failures(self, failures: dict[str, str]) -> None:
        self.write_json(self.state / "failures.json", failures)


def _encode_in_pieces(manifest: Manifest) -> Iterator[bytes]:
    """In one piece, 100,000 sources would add 25 MB to a run's peak."""
    fields = msgspec.structs.asdict(manifest)
    sources = fields.pop("sources")
    yield msgspec.json.encode(fields)[:-1] + b',"sources":['
    for number, source in enumerate(sources):
        yield b"," * (number > 0) + msgspec.json.encode(source)
    yield b"]}"


def _key(file: str, size: int) -> int:
    return hash(f"{size} {file}")


@cache
def _temporary_folder() -> tempfile.TemporaryDirectory[str]:
    """Where files wait for their upload, for the owner's eyes only."""
    return tempfile.TemporaryDirectory(prefix="curator-")


class _Versioned(msgspec.Struct):
    format: int
