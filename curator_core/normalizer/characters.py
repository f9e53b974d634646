"""The normalizer as an object that takes and gives a series."""

import time
from collections.abc import Iterable
from typing import Any, Literal, get_args

from curator_core.data import cudf_bridge
from curator_core.data.texts import Texts
from curator_core.errors import BackendError, UsageError
from curator_core.kernels import normalize_cpu, normalize_lanes
from curator_core.kernels.character_table import character_table
from curator_core.kernels.normalize_gpu import GpuKernel
from curator_core.normalizer.choice import DeviceChoice

Device = Literal["auto", "cpu", "gpu"]
MAX_TOKEN_BYTES = 64


class CharacterNormalizer:
    """Normalizes characters as cuDF's class of this name does. Make one and reuse it.

    With `device="auto"`, cuDF data stays on the GPU, and pandas data goes there only where that is faster.
    `device="gpu"` raises BackendError where there is none.
    """

    def __init__(self, do_lower: bool, special_tokens: Iterable[str] | None = None, device: Device = "auto") -> None:
        self.do_lower, self.device = bool(do_lower), checked_device(device)
        self.special_tokens = checked_tokens(special_tokens, self.do_lower)
        self._table = character_table(self.do_lower, [token.encode() for token in self.special_tokens])
        self._choice = DeviceChoice()
        self._kernels: dict[int, GpuKernel] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.do_lower, self.special_tokens, self.device)

    def normalize(self, series: Any) -> Any:
        """The normalized strings, with the series' backend, index and name. Null stays null."""
        if not hasattr(series, "iloc") or series.ndim != 1:
            raise TypeError(f"normalize takes a pandas or cuDF series, but got {type(series)}.")
        if not cudf_bridge.is_on_device(series):
            return self.normalize_texts(Texts.of(series)).to_series(like=series)
        if self.device == "cpu":
            return cudf_bridge.to_device(self.normalize(cudf_bridge.to_host(series)))
        return cudf_bridge.map_strings(series, self.gpu_kernel().normalize)

    def normalize_texts(self, texts: Texts) -> Texts:
        if self.device != "auto":
            return self._normalize_on(self.device == "gpu", texts)
        nbytes = int(texts.len_bytes.sum())
        on_gpu, started = self._choice.takes_gpu(nbytes), time.perf_counter()
        try:
            normalized = self._normalize_on(on_gpu, texts)
        except (BackendError, MemoryError):
            if not on_gpu:
                raise
            self._choice.gpu_is_usable = False
            return self._normalize_on(False, texts)
        self._choice.record(on_gpu, nbytes, time.perf_counter() - started)
        return normalized

    def gpu_kernel(self) -> GpuKernel:
        """The kernel for CuPy arrays on the current device."""
        cupy = cudf_bridge.require_gpu()
        device_id = cupy.cuda.get_device_id()
        if device_id not in self._kernels:
            try:
                self._kernels[device_id] = GpuKernel(cupy, self._table)
            except Exception as error:  # A missing NVRTC and an old driver raise errors of unrelated families.
                raise BackendError(f"The normalizer can't start on the GPU: {type(error).__name__}: {error}") from error
        return self._kernels[device_id]

    def _normalize_on(self, on_gpu: bool, texts: Texts) -> Texts:
        if on_gpu:
            return Texts.packed(*normalize_lanes.normalize(self.gpu_kernel(), *texts.arrays), texts.nulls)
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
