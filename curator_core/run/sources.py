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
        known = [(file, by_url[file.location.url]) for file in files if file.location.url in by_url]
        self._keep_unchanged(known)
        # Content is matched before place: when files rotate their names, each still has its own output.
        displaced = {source.url: source for _, source in known if source.name not in self.listed}
        rest = [file for file in files if file.location.url in displaced or file.location.url not in by_url]
        heads = dict(zip((file.location.url for file in rest), _each(_head, rest), strict=True))
        earlier = self._find_moved(rest, heads, displaced)
        for url, source in displaced.items():
            if source.name not in self.listed and earlier.setdefault(url, source) is not source:
                self.outdated.append(self.sources.pop(source.name))
        self.listed -= {source.name for source in earlier.values()}
        self._keep_unchanged([(file, earlier[file.location.url]) for file in rest if file.location.url in earlier])

        fresh = []
        for file in rest:
            before = earlier.get(file.location.url)
            if before is None:
                fresh.append((file, self._name(file), self._label(file)))
            elif before.name not in self.listed:
                self.outdated.append(before)
                fresh.append((file, before.name, before.file))
        for source in _each(lambda item: _survey(heads, *item), fresh):
            self.sources[source.name] = source
            self.listed.add(source.name)

    def _keep_unchanged(self, pairs: list[tuple[InputFile, Source]]) -> None:
        touched = []
        for file, source in pairs:
            if (file.location.url, file.stamp) == (source.url, source.stamp):
                self.listed.add(source.name)
            else:
                touched.append((file, source))
        for (file, source), is_same in zip(touched, _each(lambda pair: self._is_same(*pair), touched), strict=True):
            if is_same:
                self.sources[source.name] = replace(source, url=file.location.url, stamp=file.stamp)
                self.listed.add(source.name)

    def _find_moved(
        self, files: list[InputFile], heads: dict[str, bytes], displaced: dict[str, Source]
    ) -> dict[str, Source]:
        """Files that start with all that was read of one which has left its place: moved, and maybe grown."""
        unlisted: dict[int, dict[str, list[Source]]] = defaultdict(lambda: defaultdict(list))
        for source in self.sources.values():
            if source.name not in self.listed and source.size:
                unlisted[min(source.size, _HEAD_BYTES)][source.head_digest].append(source)
        lengths = sorted(unlisted, reverse=True)
        moved = {}
        # The likeliest match has first claim: the same name and size, then the same size, then any.
        for likeness in (2, 1, 0):
            for file in (file for file in files if file.location.url not in moved):
                head = heads[file.location.url]
                for source in (
                    source
                    for length in ([len(head)] if likeness else lengths)
                    for source in unlisted.get(length, {}).get(_digest(head[:length]), ())
                    if source.name not in self.listed and _likeness(file, source) == likeness
                ):
                    # A copy of the whole input folder takes the place of the original too.
                    has_left = likeness == 2 or source.url in displaced or not Location(source.url).exists()
                    if has_left and self._holds(file, source):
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


def _likeness(file: InputFile, source: Source) -> int:
    if file.size != source.size:
        return 0 if file.size > source.size else -1
    return 2 if source.url.endswith("/" + file.name) else 1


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
    head_digest = _digest(heads[file.location.url])
    return Source(name, label, file.location.url, file.size, file.stamp, head_digest, spans)
