"""Paths on any file system that fsspec knows."""

from __future__ import annotations

import io
import os
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import fsspec
from fsspec.implementations.local import LocalFileSystem

from curator_core.errors import UsageError, import_extra

CREDENTIAL_IN_URL = (
    r"://[^/@:\s]*:(?!\d+/)[^@\s]*@"  # user:password@host
    r"|https?://[^/@\s]+@"  # token@host
    r"|://\S*[?&][\w-]*([Ss]ig|[Ss]ignature|[Tt]oken|[Ss]ecret|[Pp]assword|[Kk]ey|[Cc]redential)="
)
_REMOTE_BLOCK_BYTES = 4 << 20
_REQUESTS_AT_ONCE = 32

on_open: ContextVar[Callable[[str, IO[bytes]], None] | None] = ContextVar("on_open", default=None)
"""Told of each file that is opened, so that progress through a compressed one can be followed."""


def refuse_credentials(*values: object) -> None:
    if any(re.search(CREDENTIAL_IN_URL, str(value)) for value in values):
        raise UsageError(
            "A URL holds a credential, and a run's parameters are stored and shown. "
            "Give it in the environment instead, such as AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )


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
        refuse_credentials(text)
        if text.startswith(("s3://", "s3a://")):
            import_extra("s3fs", "s3", "An s3:// path")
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
        if self.is_local:
            file = Path(self.url).open("rb")  # noqa: SIM115
        else:
            self.fs.invalidate_cache(self.path)  # The Hub's file system remembers sizes, whatever it is told.
            file = io.BufferedReader(self.fs.open(self.path, "rb", block_size=_REMOTE_BLOCK_BYTES))
        if listener := on_open.get():
            listener(self.url, file)
        return file

    def read_bytes(self) -> bytes:
        if not self.is_local:
            return self.fs.cat_file(self.path)
        with open(self.url, "rb", buffering=0) as file:  # noqa: PTH123
            return file.read()

    def read_each(self, names: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        """Small files below this folder, in order, leaving out those that are gone."""

        def read(name: str) -> bytes | None:
            with suppress(FileNotFoundError):
                return (self / name).read_bytes()
            return None

        with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
            contents = map(read, names) if self.is_local else pool.map(read, names)
            yield from ((name, data) for name, data in zip(names, contents, strict=True) if data is not None)

    def check_is_reachable(self) -> None:
        """Each store's library has errors of its own for a wrong address or missing credentials."""
        try:
            if not self.is_local:
                self.fs.info(self.path)
        except FileNotFoundError:
            pass
        except Exception as error:
            raise UsageError(f"Can't reach {self}: {error}") from error

    def sizes(self) -> dict[str, int]:
        """The size of every file below this folder, by relative path."""
        return dict(self.iter_sizes())

    def iter_sizes(self) -> Iterator[tuple[str, int]]:
        if self.is_local:
            return _local_sizes(self.url, "")
        prefix = f"{self.path}/"
        try:
            found = self.fs.find(self.path, detail=True)
        except FileNotFoundError:
            found = {}
        return ((path[len(prefix) :], info["size"]) for path, info in found.items() if path.startswith(prefix))

    def make_folder(self, private: bool = False) -> None:
        if self.is_local:
            Path(self.url).mkdir(0o700 if private else 0o777, parents=True, exist_ok=True)

    def write_bytes(self, content: bytes, must_be_new: bool = False) -> None:
        """An object store shows all of it or none. With `must_be_new`, raises FileExistsError if one is there."""
        self.fs.pipe_file(self.path, content, mode="create" if must_be_new else "overwrite")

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
            with ThreadPoolExecutor(_REQUESTS_AT_ONCE) as pool:
                list(pool.map(lambda name: (self / name).remove(), self.sizes()))

    def remove(self) -> None:
        if self.is_local:
            Path(self.url).unlink(missing_ok=True)
        else:
            with suppress(FileNotFoundError):
                self.fs.rm_file(self.path)


def _local_sizes(folder: str, prefix: str) -> Iterator[tuple[str, int]]:
    """Several times as fast as fsspec's walk, which matters with 100,000 shards."""
    with suppress(FileNotFoundError, NotADirectoryError), os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir():
                yield from _local_sizes(entry.path, f"{prefix}{entry.name}/")
                continue
            try:
                yield prefix + entry.name, entry.stat().st_size
            except FileNotFoundError:  # Removed by a run that is under way.
                continue


_LOCAL = LocalFileSystem()
_STAMP_KEYS = ("size", "mtime", "created", "ino", "ETag", "etag", "LastModified", "generation", "blob_id")


def stamp_of(info: dict[str, Any]) -> str:
    """What a file system tells of a file's version without reading it. The same stamp means the same content."""
    return "|".join(str(info[key]) for key in _STAMP_KEYS if key in info)
