"""Paths on any file system that fsspec knows."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from curator_core.errors import UsageError


@dataclass(frozen=True, slots=True)
class Location:
    """An absolute local path or a URL. It holds no connection, so it is cheap to send to a worker."""

    url: str

    @classmethod
    def of(cls, path: str | os.PathLike[str]) -> Location:
        text = os.fspath(path)
        if not text:
            raise UsageError("A path is empty.")
        if "://" not in text or text.startswith("file://"):
            return cls(str(Path(text.removeprefix("file://")).expanduser().absolute().resolve()))
        try:
            fsspec.get_filesystem_class(text.partition("://")[0])
        except (ValueError, ImportError) as error:
            raise UsageError(f"Can't open {text.partition('://')[0]}:// paths: {error}") from error
        return cls(text.rstrip("/"))

    def __truediv__(self, name: str) -> Location:
        return Location(f"{self.url.rstrip('/')}/{name}")

    def __str__(self) -> str:
        return self.url

    @property
    def is_local(self) -> bool:
        return "://" not in self.url

    @property
    def fs(self) -> fsspec.AbstractFileSystem:
        return _LOCAL if self.is_local else fsspec.core.url_to_fs(self.url, use_listings_cache=False)[0]

    @property
    def path(self) -> str:
        """The path as its file system spells it."""
        return self.url if self.is_local else self.fs._strip_protocol(self.url)

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def parent(self) -> Location:
        return Location(self.url.rpartition("/")[0] or "/")

    def exists(self) -> bool:
        return self.fs.exists(self.path)

    def open(self) -> IO[bytes]:
        return Path(self.url).open("rb") if self.is_local else self.fs.open(self.path, "rb")

    def read_bytes(self) -> bytes:
        with self.open() as file:
            return file.read()

    def sizes(self) -> dict[str, int]:
        """The size of every file below this folder, by relative path."""
        prefix = len(self.path) + 1
        return {path[prefix:]: info["size"] for path, info in self.fs.find(self.path, detail=True).items()}

    def make_folder(self, private: bool = False) -> None:
        if self.is_local:
            Path(self.url).mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)

    def move_to(self, target: Location) -> None:
        """Move a finished file. Readers of `target` see all of it or none."""
        if target.is_local:
            target.parent.make_folder()
            Path(self.url).replace(target.url)
            return
        if self.is_local:
            target.fs.put_file(self.url, target.path)
        else:
            target.fs.cp_file(self.path, target.path)
        self.remove()

    def remove_folder(self) -> None:
        if self.is_local:
            shutil.rmtree(self.url, ignore_errors=True)
        else:
            for name in self.sizes():
                (self / name).remove()

    def remove(self) -> None:
        if self.is_local:
            Path(self.url).unlink(missing_ok=True)
        elif self.exists():
            self.fs.rm_file(self.path)


_LOCAL = LocalFileSystem()
_STAMP_KEYS = ("size", "mtime", "created", "ino", "ETag", "etag", "LastModified", "generation", "blob_id")


def stamp_of(info: dict[str, Any]) -> str:
    """What a file system tells of a file's version without reading it. The same stamp means the same content."""
    return "|".join(str(info[key]) for key in _STAMP_KEYS if key in info)
