"""The normalizer as an object that takes and gives a series."""

from collections.abc import Iterable
from typing import Any, Literal, get_args

from curator_core.data import cudf_bridge
from curator_core.data.texts import Texts
from curator_core.errors import BackendError, UsageError
from curator_core.kernels import normalize_cpu
from curator_core.kernels.character_table import character_table

Device = Literal["auto", "cpu", "gpu"]
MAX_TOKEN_BYTES = 64


class CharacterNormalizer:
    """Normalizes characters as cuDF's class of this name does. Make one and reuse it."""

    def __init__(self, do_lower: bool, special_tokens: Iterable[str] | None = None, device: Device = "auto") -> None:
        self.do_lower, self.device = bool(do_lower), checked_device(device)
        self.special_tokens = checked_tokens(special_tokens, self.do_lower)
        self._table = character_table(self.do_lower, [token.encode() for token in self.special_tokens])

    def normalize(self, series: Any) -> Any:
        """The normalized strings, with the series' backend, index and name. Null stays null."""
        return self.normalize_texts(Texts.of(series)).to_series(like=series)

    def normalize_texts(self, texts: Texts) -> Texts:
        if self.device == "gpu":
            cudf_bridge.import_gpu_library("cupy")
            raise BackendError("The normalizer has no GPU kernel.")
        return Texts.packed(*normalize_cpu.normalize(*texts.arrays, self._table), texts.nulls)


def checked_device(device: Device) -> Device:
    if device not in get_args(Device):
        raise UsageError(f"device must be 'auto', 'cpu' or 'gpu', but is {device!r}.")
    return device


def checked_tokens(special_tokens: Any, do_lower: bool) -> tuple[str, ...]:
    """The distinct tokens of a list, or of a pandas or cuDF series."""
    if isinstance(special_tokens, str):
        raise UsageError(f"special_tokens must be a list, such as [{special_tokens!r}].")
    if hasattr(special_tokens, "to_arrow"):
        special_tokens = special_tokens.to_arrow().to_pylist()
    tokens: dict[bytes, str] = {}
    for token in () if special_tokens is None else special_tokens:
        if not isinstance(token, str) or not 0 < len(token.encode()) <= MAX_TOKEN_BYTES:
            raise UsageError(f"A special token must be a string of 1 to {MAX_TOKEN_BYTES} bytes, but one is {token!r}.")
        earlier = tokens.setdefault(token.encode().lower() if do_lower else token.encode(), token)
        if earlier != token:
            raise UsageError(f"With do_lower, the special tokens {earlier!r} and {token!r} match the same text.")
    return tuple(tokens.values())
