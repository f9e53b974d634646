"""Filtering by where a document came from."""

import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.texts import Texts
from curator_core.errors import UsageError
from curator_core.filters.list_files import LIST, Paths, as_entries, paths_of, read_list
from curator_core.kernels.domains import Hashes, hash_backwards, is_listed
from curator_core.modules.document_filter import RangeFilter
from curator_core.modules.limits import Limit
from curator_core.modules.loading import once_per_version

_SCHEME = r"(?:[a-zA-Z][a-zA-Z0-9+.-]*:)?//"
_URL = rf"^[\s<]*(?:{_SCHEME})?(?:[^/\\?#]*@)?(?P<host>\[[^\]]*\]|[^/\\?#:\s>]*)"
_HOST = r"[\w\x{80}-\x{10ffff}-]+(?:\.[\w\x{80}-\x{10ffff}-]+)*"
# A domain alone, or as hosts files, ad blockers and address bars write it.
_ENTRY = (
    rf"^(?:(?:[0-9.]+|[0-9a-f]*:[0-9a-f:]+(?:%\w+)?)\s+|\|\||{_SCHEME})?(?:\*?\.)?"
    rf"(?P<host>{_HOST})\.?(?::[0-9]+)?[/^]?(?:\s*#.*)?$"
)
_NO_ENTRY = r"^(?:[#!]|\[Adblock|\S+\s+(?:localhost(?:\s|$)|ip6-\w+(?:\s|$))|0\.0\.0\.0\s+0\.0\.0\.0$)"


@dataclass(eq=False)
class DomainFilter(RangeFilter):
    """Removes documents whose URL is in a listed domain or below it; with `mode: allow`, keeps only those.

    `path` names one or more files with a domain on each line, and `domains` gives some in place. The score is 1 for a
    listed document, and 0 for any other, also one without a URL.
    """

    path: Annotated[Paths, LIST] = None
    domains: Sequence[str] | str = ()
    url_field: str = "url"
    mode: Literal["block", "allow"] = "block"
    score_dtype = np.int64

    def __post_init__(self) -> None:
        self.domains = as_entries(self.domains)
        self.text_field = self.text_field or self.url_field
        if not self.path and not self.domains:
            raise UsageError("DomainFilter needs path, a file with a domain on each line, or domains, a list of them.")
        if self.mode not in ("block", "allow"):
            raise UsageError(f"DomainFilter.mode is 'block' or 'allow', but is {self.mode!r}.")

    def check(self) -> None:
        self._lists()

    def measure(self, texts: Texts) -> np.ndarray:
        hosts = _canonical(_hosts(texts.to_arrow(), _URL))
        return np.logical_or.reduce([is_listed(*hosts.arrays, hashes) for hashes in self._lists()]).astype(np.int64)

    def bounds(self) -> tuple[Limit, ...]:
        return (Limit("mode", 1, True) if self.mode == "allow" else Limit("mode", 0, False),)

    def _lists(self) -> list[Hashes]:
        return [_given_domains(tuple(self.domains)), *map(_load_domains, paths_of(self.path))]


@once_per_version
def _load_domains(path: Path) -> Hashes:
    entries, lines = read_list(path)
    return _hashes(entries, lambda index: f"Line {lines[index]} of {path}")


@lru_cache(maxsize=32)
def _given_domains(domains: tuple[str, ...]) -> Hashes:
    return _hashes(pc.utf8_trim_whitespace(pa.array(domains, pa.large_string())), lambda _: "An entry of domains")


def _hashes(entries: pa.Array, place: Callable[[int], str]) -> Hashes:
    # Nearly all entries are bare domains, and testing for that is much quicker than taking one apart.
    is_bare = pc.match_substring_regex(entries, f"^{_HOST}$")
    others = pc.indices_nonzero(pc.and_not(pc.invert(is_bare), pc.match_substring_regex(entries, _NO_ENTRY)))
    hosts = _hosts(entries.take(others), _ENTRY)
    if hosts.null_count:
        index = others[pc.index(hosts.is_null(), True).as_py()].as_py()
        raise UsageError(
            f"{place(index)} is {entries[index].as_py()[:100]!r}, which is not a domain. "
            "An entry is one domain, such as example.com, with no path and no other columns."
        )
    return np.sort(hash_backwards(*_canonical(pa.concat_arrays([entries.filter(is_bare), hosts])).arrays))


def _hosts(values: pa.Array, pattern: str) -> pa.Array:
    return pc.struct_field(pc.extract_regex(values, pattern), "host")


def _canonical(hosts: pa.Array) -> Texts:
    """In lower case, without a final dot, and in Punycode."""
    texts = Texts.of(pc.ascii_rtrim(pc.ascii_lower(hosts), "."))
    rows = np.flatnonzero((texts.len_bytes != texts.len_chars) & (texts.len_chars < 256))
    return texts.replace(rows, Texts.joined(list(map(_punycode, texts.take(rows).to_list()))))


def _punycode(host: str) -> bytes:
    # Python's own idna codec follows the rules of 2003, which take faß.de for fass.de.
    labels = unicodedata.normalize("NFKC", host).lower().replace("。", ".").split(".")
    return b".".join(label.encode() if label.isascii() else b"xn--" + label.encode("punycode") for label in labels)
