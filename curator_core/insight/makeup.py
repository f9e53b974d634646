"""The languages and domains of the sample's documents, before and after the run."""

from collections import Counter
from dataclasses import dataclass, field

import pyarrow as pa
import pyarrow.compute as pc

from curator_core.data.batch import Batch
from curator_core.filters.scripts import SCRIPTS, main_scripts
from curator_core.kernels.jit import Mask

_LANGUAGE_FIELDS = ("language", "lang", "metadata.language", "metadata.lang")
_URL_FIELDS = ("url", "metadata.url", "meta.url")
_HOST = r"(?i)^\s*[a-z][a-z0-9+.-]*://(?:[^/?#]*@)?(?:www\.)?(?P<host>[^/?#:\s]+)"


@dataclass
class BeforeAfter:
    before: Counter[str] = field(default_factory=Counter)
    after: Counter[str] = field(default_factory=Counter)

    def add(self, values: list[str], is_kept: Mask) -> None:
        self.before.update(values)
        self.after.update(value for value, kept in zip(values, is_kept.tolist(), strict=True) if kept)


class Makeup:
    def __init__(self) -> None:
        self.languages, self.domains = BeforeAfter(), BeforeAfter()

    def add(self, batch: Batch, is_kept: Mask) -> None:
        hosts = pc.struct_field(pc.extract_regex(_first_given(batch, _URL_FIELDS), _HOST), "host")
        self.domains.add(pc.utf8_lower(hosts).fill_null("").to_pylist(), is_kept)
        labels = _first_given(batch, _LANGUAGE_FIELDS).to_pylist()
        pairs = zip(labels, main_scripts(batch.texts()).tolist(), strict=True)
        self.languages.add([label or f"{SCRIPTS[script] or 'Other'} script" for label, script in pairs], is_kept)


def _first_given(batch: Batch, fields: tuple[str, ...]) -> pa.Array:
    known = batch.records.fields()
    present = [name for name in fields if name in known or name.partition(".")[0] in known]
    columns = [batch.records.labels(name).take(batch.rows).to_arrow() for name in present]
    return pc.coalesce(*columns, pa.nulls(len(batch), pa.large_string()))
