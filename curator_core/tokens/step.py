"""The step that writes tokens."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import IO, TYPE_CHECKING, Annotated, Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.errors import UsageError, unknown
from curator_core.io.writers import Writer
from curator_core.modules.encoders import Encoder, load_encoder
from curator_core.modules.files import File
from curator_core.modules.outputs import OutputStep
from curator_core.modules.piece_models import HUB_NAMES
from curator_core.tokens.megatron import MegatronFiles, smallest_type

if TYPE_CHECKING:
    from curator_core.datasets import DocumentDataset

_TOKENIZER = File(("tokenizer.json", *HUB_NAMES))
_NOTE = "tokens"
"""Each document's ids, as the bytes that the `.bin` file will hold."""


class _Loaded(NamedTuple):
    encoder: Encoder
    dtype: np.dtype
    before: bytes
    after: bytes


@dataclass(eq=False)
class WriteTokens(OutputStep):
    """Writes the kept documents' token ids to `tokens/`, as Megatron `.bin` and `.idx` pairs.

    `tokenizer` is a `tokenizer.json` or a SentencePiece model, by path or Hub name. Each document ends in `eos_token`,
    by default the tokenizer's own, and starts with `bos_token` if one is given. `output_field` also puts the ids in
    the documents. The library has no output folder, so there they always go to a field, by default `tokens`.
    """

    tokenizer: Annotated[str, _TOKENIZER]
    eos_token: str | None = None
    bos_token: str | None = None
    text_field: str | None = None
    output_field: str | None = None
    folder = "tokens"
    once_per_recipe = True
    keeps_every_document = True

    def check(self) -> None:
        self._load()

    def needs(self) -> list[str | None]:
        return [self.text_field]

    def adds(self) -> dict[str | None, Any]:
        if not self.output_field:
            return {}
        return {self.output_field: pd.ArrowDtype(pa.large_list(pa.from_numpy_dtype(self._load().dtype)))}

    def call(self, dataset: DocumentDataset) -> DocumentDataset:
        return dataset.map_steps([replace(self, output_field=self.output_field or "tokens")])

    def process(self, batch: Batch) -> None:
        encoder, dtype, before, after = self._load()
        bodies = encoder.encode(batch.texts(self.text_field))
        tokens = Texts.joined([b"".join((before, ids.astype(dtype).data, after)) for ids in bodies])
        batch.set_note(_NOTE, tokens)
        if self.output_field:
            offsets = np.append(0, tokens.ends) // dtype.itemsize
            batch.set(self.output_field, pa.LargeListArray.from_arrays(offsets, tokens.data.view(dtype)))

    def open_output(self, create: Callable[[str], IO[bytes]]) -> Writer:
        return _TokenWriter(create, self._load().dtype)

    def count(self, batch: Batch) -> int:
        return int(batch.note(_NOTE).len_bytes.sum()) // self._load().dtype.itemsize

    def _load(self) -> _Loaded:
        markers = tuple(token for token in (self.bos_token, self.eos_token) if token is not None)
        encoder = load_encoder(_TOKENIZER.locate(self.tokenizer), markers)
        end = encoder.own_end if self.eos_token is None else self.eos_token
        if end is None:
            raise UsageError(
                f"WriteTokens needs eos_token, since {self.tokenizer} doesn't show which token ends a document. "
                f"Its special tokens are: {', '.join(list(encoder.special)[:20]) or 'none'}."
            )
        dtype = smallest_type(encoder.largest_id)
        before = [] if self.bos_token is None else [_id_of(encoder, "bos_token", self.bos_token)]
        after = [_id_of(encoder, "eos_token", end)]
        return _Loaded(encoder, dtype, np.array(before, dtype).tobytes(), np.array(after, dtype).tobytes())


def _id_of(encoder: Encoder, setting: str, token: str) -> int:
    found = encoder.id_of(token)
    if found is None:
        raise unknown(f"{setting} for WriteTokens:", token, list(encoder.special)[:20])
    return found


class _TokenWriter(MegatronFiles):
    def write(self, batch: Batch) -> None:
        tokens = batch.note(_NOTE)
        self.append(tokens.concatenated().view(self._dtype), tokens.len_bytes // self._dtype.itemsize)
