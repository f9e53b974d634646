"""From the paths that a user types to the files that they mean."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from glob import escape, has_magic
from pathlib import PurePosixPath
from typing import Any

from curator_core.errors import NoDataFiles, UsageError
from curator_core.io.formats import check_libraries, describe_formats, reader_name
from curator_core.io.selection import choose_data, report_skipped
from curator_core.io.storage import Location, stamp_of

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
STATE_FOLDER = ".curator"
_TABLE_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}


@dataclass(frozen=True, slots=True)
class InputFile:
    location: Location
    name: str
    """The path below the folder that all inputs share."""
    size: int
    stamp: str


@dataclass
class _Match:
    root: Location
    files: dict[str, dict[str, Any]]
    is_file: bool = False
    is_folder: bool = False


def list_inputs(paths: Paths, output: Location | None = None) -> list[InputFile]:
    """The data files that files, folders and globs name, each once, in the order of their paths."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise UsageError("No input was given.")
    matches = {os.fspath(pattern): _match(os.fspath(pattern), output) for pattern in patterns}
    roots = [match.root.url for match in matches.values()]
    found = {url: info for match in matches.values() for url, info in match.files.items()}
    folders = {match.root.url for match in matches.values() if match.is_folder}
    named = {url for match in matches.values() if match.is_file for url in match.files}
    found = {url: found[url] for url in choose_data(list(found), folders, named)}
    for pattern, match in matches.items():
        if not match.is_file and not any(url in found for url in match.files):
            raise NoDataFiles(f"The input {pattern!r} matches no data files. {describe_formats()}")
    check_libraries(found)
    shared = posixpath.commonprefix([f"{root.rstrip('/')}/" for root in roots]).rpartition("/")[0]
    inputs, seen = [], set()
    for url, info in sorted(found.items()):
        # A file and a link to it are one input.
        identity = os.path.realpath(url) if info.get("islink") or info.get("linked") else url
        if identity not in seen and (identity == url or identity not in found):
            seen.add(identity)
            name = url[len(shared) :].replace("://", "/").lstrip("/")
            inputs.append(InputFile(Location(url), name, info["size"], stamp_of(info)))
    return inputs


def _match(pattern: str, output: Location | None) -> _Match:
    try:
        return _expand(pattern, output)
    except UsageError:
        raise
    except Exception as error:  # Each file system's client has errors of its own.
        raise UsageError(f"Can't list the input {pattern!r}: {type(error).__name__}: {error}") from error


def _expand(pattern: str, output: Location | None) -> _Match:
    location = Location.of(pattern)
    fs = location.fs
    fs.invalidate_cache()  # The Hub's file system keeps its listings whatever it is told.
    if output and (location.url + "/").startswith(output.url + "/"):
        raise UsageError(f"The input {pattern!r} lies inside the output folder. Choose another output folder.")
    # A name that exists is taken as it is, even with brackets in it.
    if fs.isfile(location.path):
        if not reader_name(location.name):
            raise UsageError(f"Can't tell the format of {pattern!r} from its name. {describe_formats()}")
        return _Match(location.parent, {location.url: fs.info(location.path)}, is_file=True)
    root = location
    while has_magic(root.url) and not root.exists():
        root = root.parent
    if root == location and not location.exists():
        raise UsageError(f"The input {pattern!r} does not exist.")
    if root == location:
        entries = dict(_walk(fs, root.path))
    else:
        entries = {}
        for path, info in fs.glob(escape(root.path) + location.url[len(root.url) :], detail=True).items():
            if not _is_hidden(PurePosixPath(path).name) or _is_hidden(location.name):
                entries.update(_walk(fs, path) if fs.isdir(path) else [(path, _followed(fs, info))])
    # A file system may list paths in another spelling than it was given.
    prefix = root.path if root.is_local else fs.info(root.path)["name"].rstrip("/")
    files = {}
    for path, info in entries.items():
        *folders, name = path[len(prefix) :].lstrip("/").split("/")
        url = (root / "/".join([*folders, name])).url
        is_ours = output is not None and url.startswith(output.url + "/")
        if not is_ours and not any(map(_is_hidden, folders)):
            files[url] = info
    return _Match(root, files, is_folder=root == location)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def _walk(fs: Any, folder: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    entries = {info["name"]: info for info in fs.ls(folder, detail=True) if info["name"].rstrip("/") != folder}
    # Another run's output folder holds copies of documents, and a ledger that is no corpus.
    if above and f"{folder}/{STATE_FOLDER}" in entries:
        return
    for path, info in entries.items():
        name = path.rpartition("/")[2]
        if name in _TABLE_LOGS:
            raise UsageError(
                f"{folder!r} is a {_TABLE_LOGS[name]} table, whose files also hold deleted rows and old versions. "
                "Export it as plain Parquet, or name its files with a glob if rows were only ever added."
            )
        if _is_hidden(name):
            if name.startswith("_") and reader_name(name):
                report_skipped([path], "a name that starts with _ is hidden; give the file's path to read it")
            continue
        info = _followed(fs, info)
        if info["type"] != "directory":
            yield path, info
        elif not info.get("islink"):
            yield from _walk(fs, path, (*above, folder))
        elif not any(f"{parent}/".startswith(os.path.realpath(path) + "/") for parent in _real(*above, folder)):
            yield from ((name, {**inner, "linked": True}) for name, inner in _walk(fs, path, (*above, folder)))


def _real(*folders: str) -> list[str]:
    return [os.path.realpath(folder) for folder in folders]


def _followed(fs: Any, info: dict[str, Any]) -> dict[str, Any]:
    """What a link points to, since that is what changes."""
    if not info.get("islink"):
        return info
    try:
        return {**fs.info(os.path.realpath(info["name"])), "islink": True}
    except OSError as error:
        raise UsageError(f"The input {info['name']!r} is a link to a file that does not exist.") from error
