"""Matching today's input files with those that the output folder knows: the same, changed, moved or new."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import xxhash
from msgspec.structs import replace

from curator_core.io import formats, reading
from curator_core.io.listing import InputFile
from curator_core.io.storage import Location
from curator_core.run.state import Source, shards_of

_HEAD_BYTES = 4096
_LONGEST_STEM_BYTES = 200
_Result = TypeVar("_Result")


def digest_range(location: Location, start: int, stop: int) -> str:
    hasher = xxhash.xxh3_128()
    with location.open() as file:
        file.seek(start)
        while start < stop and (chunk := file.read(min(1 << 20, stop - start))):
            hasher.update(chunk)
            start += len(chunk)
    return hasher.hexdigest()


class Matcher:
    """`digests` holds the digest of the input that each finished shard was made from."""

    def __init__(self, known: Iterable[Source], digests: dict[str, str]) -> None:
        self.sources = {source.name: source for source in known}
        self.listed: set[str] = set()
        """The sources that are among today's inputs."""
        self.outdated: list[Source] = []
        """Earlier versions of sources, whose outputs must go."""
        self._digests = digests
        self._taken_names = {name.casefold() for name in self.sources}
        self._taken_labels = {source.file for source in self.sources.values()}

    def match(self, files: Sequence[InputFile]) -> None:
        by_url = {source.url: source for source in self.sources.values()}
        pairs = [(file, by_url[file.location.url]) for file in files if file.location.url in by_url]
        self.listed |= {source.name for _, source in pairs}
        new = [file for file in files if file.location.url not in by_url]
        heads = dict(zip((file.location.url for file in new), _each(_head, new), strict=True))
        moved = self._find_moved(new, heads)
        pairs += [(file, moved[file.location.url]) for file in new if file.location.url in moved]

        touched = [
            (file, source) for file, source in pairs if (file.location.url, file.stamp) != (source.url, source.stamp)
        ]
        fresh = [(file, self._name(file), self._label(file)) for file in new if file.location.url not in moved]
        for (file, source), is_same in zip(touched, _each(lambda pair: self._is_same(*pair), touched), strict=True):
            if is_same:
                self.sources[source.name] = replace(source, url=file.location.url, stamp=file.stamp)
            else:
                self.outdated.append(source)
                fresh.append((file, source.name, source.file))
        for source in _each(lambda item: _survey(heads, *item), fresh):
            self.sources[source.name] = source
            self.listed.add(source.name)

    def _find_moved(self, new: list[InputFile], heads: dict[str, bytes]) -> dict[str, Source]:
        """New files that start with all that was read of a file which is no longer listed: moved, and maybe grown."""
        unlisted: dict[int, dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
        for source in self.sources.values():
            if source.name not in self.listed and source.size:
                unlisted[min(source.size, _HEAD_BYTES)][source.head_digest].append(source)
        moved = {}
        # A file that kept its name and size has first claim, before any copy of it.
        for must_be_exact in (True, False):
            for file in (file for file in new if file.location.url not in moved):
                head = heads[file.location.url]
                lengths = [len(head)] if must_be_exact else sorted(unlisted, reverse=True)
                for source in (s for n in lengths for s in unlisted.get(n, {}).get(_digest(head[:n]), ())):
                    is_exact = (source.file, source.size) == (file.name, file.size)
                    if source.name in self.listed or source.size > file.size or (must_be_exact and not is_exact):
                        continue
                    if (is_exact or not Location(source.url).exists()) and self._holds(file, source):
                        moved[file.location.url] = source
                        self.listed.add(source.name)
                        break
        return moved

    def _is_same(self, file: InputFile, source: Source) -> bool:
        # Unfinished shards have no digest, so nothing vouches for where their lines now begin.
        is_finished = all(shard.name in self._digests for shard in shards_of(source))
        is_alike = is_finished and file.size == source.size and formats.same_format(file.name, source.url)
        return is_alike and self._holds(file, source)

    def _holds(self, file: InputFile, source: Source) -> bool:
        finished = [shard for shard in shards_of(source) if shard.name in self._digests]
        try:
            return all(
                digest_range(file.location, s.span.start, s.span.stop) == self._digests[s.name] for s in finished
            )
        except OSError:
            return False

    def _name(self, file: InputFile) -> str:
        folder, slash, stem = formats.split_suffix(file.name)[0].rpartition("/")
        # Readers of `kept/` skip names that start with a dot or an underscore.
        stem = stem.lstrip("._").encode(errors="replace")[:_LONGEST_STEM_BYTES].decode(errors="ignore") or "input"
        name, copy = folder + slash + stem, 1
        while name.casefold() in self._taken_names:
            copy += 1
            name = f"{folder}{slash}{stem}~{copy}"
        self._taken_names.add(name.casefold())
        return name

    def _label(self, file: InputFile) -> str:
        label, copy = file.name, 1
        while label in self._taken_labels:
            copy += 1
            label = f"{file.name}~{copy}"
        self._taken_labels.add(label)
        return label


def _each(function: Callable[..., _Result], items: Sequence[object]) -> list[_Result]:
    """Reading and hashing leave the interpreter free, so threads overlap them."""
    with ThreadPoolExecutor(8) as pool:
        return list(pool.map(function, items))


def _digest(content: bytes) -> str:
    return xxhash.xxh3_64_hexdigest(content)


def _head(file: InputFile) -> bytes:
    try:
        with file.location.open() as stream:
            return stream.read(min(file.size, _HEAD_BYTES))
    except OSError:  # Its shard will fail, and say why.
        return b""


def _survey(heads: dict[str, bytes], file: InputFile, name: str, label: str) -> Source:
    spans = formats.split_file(file.location, file.size, reading.SHARD_BYTES)
    head_digest = _digest(heads.get(file.location.url) or _head(file))
    return Source(name, label, file.location.url, file.size, file.stamp, head_digest, spans)
