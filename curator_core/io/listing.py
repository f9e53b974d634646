"""From the paths that a user types to the files that they mean."""

import os
import posixpath
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from glob import escape, has_magic
from pathlib import PurePosixPath
from typing import Any

from curator_core.errors import UsageError
from curator_core.io.formats import describe_formats, is_data
from curator_core.io.storage import Location, stamp_of

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
STATE_FOLDER = ".curator"


@dataclass(frozen=True, slots=True)
class InputFile:
    location: Location
    name: str
    """The path below the folder that all inputs share."""
    size: int
    stamp: str


def list_inputs(paths: Paths, output: Location | None = None) -> list[InputFile]:
    """The data files that files, folders and globs name, each once, in the order of their paths."""
    patterns = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not patterns:
        raise UsageError("No input was given.")
    roots, found = [], {}
    for pattern in patterns:
        root, files = _expand(os.fspath(pattern), output)
        roots.append(root.url)
        found.update(files)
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


def _expand(pattern: str, output: Location | None) -> tuple[Location, dict[str, dict[str, Any]]]:
    location = Location.of(pattern)
    fs = location.fs
    if output and (location.url + "/").startswith(output.url + "/"):
        raise UsageError(f"The input {pattern!r} lies inside the output folder. Choose another output folder.")
    # A name that exists is taken as it is, even with brackets in it.
    if fs.isfile(location.path):
        if not is_data(location.name, named=True):
            raise UsageError(f"Can't tell the format of {pattern!r} from its name. {describe_formats()}")
        return location.parent, {location.url: fs.info(location.path)}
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
    files = {}
    for path, info in entries.items():
        *folders, name = path[len(root.path) :].lstrip("/").split("/")
        url = (root / "/".join([*folders, name])).url
        is_ours = output is not None and url.startswith(output.url + "/")
        if not is_ours and not any(folder.startswith(".") for folder in folders) and is_data(name, root != location):
            files[url] = info
    if not files:
        raise UsageError(f"The input {pattern!r} matches no data files. {describe_formats()}")
    return root, files


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "_"))


def _walk(fs: Any, folder: str, above: tuple[str, ...] = ()) -> Iterator[tuple[str, Any]]:
    entries = {info["name"]: info for info in fs.ls(folder, detail=True) if info["name"].rstrip("/") != folder}
    # Another run's output folder holds copies of documents, and a ledger that is no corpus.
    if above and f"{folder}/{STATE_FOLDER}" in entries:
        return
    for path, info in entries.items():
        if _is_hidden(path.rpartition("/")[2]):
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
