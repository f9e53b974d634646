"""Giving documents a folder below `kept/` and `tokens/`."""

import re

import pyarrow as pa
import pyarrow.compute as pc
import xxhash

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.modules.outputs import FOLDER_NOTE

# Readers skip names that start with a dot or an underscore, and Windows drops a closing dot.
_UNSAFE = re.compile(rb"[^A-Za-z0-9_.-]|\A[_.]|\.\Z")
_LONGEST_NAME = 100


def folder_name(value: str | None) -> str:
    """A name that is one folder on any file system, and that no other value has."""
    if not value:
        return "@null" if value is None else "@empty"
    content = value.encode()
    name = _UNSAFE.sub(lambda match: b"%%%02X" % match[0][0], content[: _LONGEST_NAME + 1]).decode()
    return name if len(name) <= _LONGEST_NAME else f"{name[: _LONGEST_NAME - 33]}~{xxhash.xxh3_128_hexdigest(content)}"


def add_folder_level(batch: Batch, values: Texts, outermost: bool = False) -> None:
    encoded = values.to_arrow().dictionary_encode(null_encoding="encode")
    folders = pa.array(map(folder_name, encoded.dictionary.to_pylist()), pa.large_string()).take(encoded.indices)
    if FOLDER_NOTE in batch.notes:
        others = batch.note(FOLDER_NOTE).to_arrow()
        levels = (folders, others) if outermost else (others, folders)
        folders = pc.binary_join_element_wise(*levels, pa.scalar("/", pa.large_string()))
    batch.set_note(FOLDER_NOTE, Texts.of(folders))
