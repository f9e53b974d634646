"""The few parts of CuPy that the normalizer uses, on the CPU. Kernels are the real CUDA source under cuda_shim.h.

Work is queued on its stream and done only when someone waits for it, and new memory holds rubbish, so a missing
wait or an unwritten byte gives a wrong result. `CUDA_SHIM_SANITIZER=address` or `thread` builds with that sanitizer.
"""

import ctypes
import os
import re
import subprocess
import tempfile
import threading
import weakref
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

_device_lock = threading.RLock()
_current = threading.local()
memory = SimpleNamespace(limit=float("inf"), used=0, peak=0)
launches = []


class Stream:
    def __init__(self, non_blocking=False):
        self.queue = []

    @staticmethod
    def from_external(stream):
        return stream

    def use(self):
        _current.stream = self

    def __enter__(self):
        self._outer = _current_stream()
        self.use()

    def __exit__(self, *_):
        self._outer.use()

    def synchronize(self):
        with _device_lock:
            while self.queue:
                self.queue.pop(0)()


_default_stream = Stream()


def _current_stream():
    return getattr(_current, "stream", _default_stream)


class Array:
    def __init__(self, values):
        self.values = values
        self.dtype, self.itemsize, self.nbytes = values.dtype, values.itemsize, values.nbytes
        self.data = SimpleNamespace(ptr=values.ctypes.data)

    def __len__(self):
        return len(self.values)

    def __getitem__(self, key):
        return Array(self.values[key, ...])

    def __int__(self):
        return int(self.get())

    def set(self, source):
        assert (source.dtype, source.shape) == (self.dtype, self.values.shape)
        _current_stream().queue.append(lambda: np.copyto(self.values, source))

    def get(self, out=None, blocking=True):
        out = np.empty(self.values.shape, self.dtype) if out is None else out
        assert (out.dtype, out.shape) == (self.dtype, self.values.shape)
        _current_stream().queue.append(lambda: np.copyto(out, self.values))
        if blocking:
            _current_stream().synchronize()
        return out


_allocations = weakref.WeakValueDictionary()


def _free(nbytes):
    with _device_lock:
        memory.used -= nbytes


def empty(count, dtype):
    nbytes = int(count) * np.dtype(dtype).itemsize
    with _device_lock:
        if memory.used + nbytes > memory.limit:
            raise MemoryError(f"Out of memory allocating {nbytes} bytes.")
        memory.used += nbytes
        memory.peak = max(memory.peak, memory.used)
        raw = np.full(nbytes, 0xEE, np.uint8)
        _allocations[id(raw)] = raw
    weakref.finalize(raw, _free, nbytes)
    return Array(raw.view(dtype))


def asarray(values):
    array = empty(values.size, values.dtype)
    array.set(values.flatten())
    return array


def cumsum(array):
    sums = empty(len(array), array.dtype)
    _current_stream().queue.append(lambda: np.cumsum(array.values, out=sums.values))
    return sums


class ndarray(Array):
    def __init__(self, count, dtype, pointer):
        super().__init__(np.frombuffer((ctypes.c_char * pointer.size).from_address(pointer.ptr), dtype, count))


@cache
def _compile(code, sanitizer):
    kernels = re.findall(r"__global__.* (\w+)\(const (\w+) \w+\)", code)
    code = '#include "cuda_shim.h"\n' + code + "".join(f"LAUNCHER({name}, {kind})\n" for name, kind in kernels)
    options = ["-O2", "-std=c++20", "-fno-strict-aliasing", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-pthread"]
    if sanitizer:
        options += ["-g", "-DREAL_THREADS", f"-fsanitize={sanitizer},undefined", "-fno-sanitize-recover=all"]
    with tempfile.TemporaryDirectory() as folder:
        command = ["g++", *options, f"-I{Path(__file__).parent}", "-xc++", "-", "-o", f"{folder}/kernels.so"]
        subprocess.run(command, input=code.encode(), check=True)
        return ctypes.CDLL(f"{folder}/kernels.so")


def _reaches(addresses, raw):
    return ((addresses >= raw.ctypes.data) & (addresses < raw.ctypes.data + raw.nbytes)).any()


class RawModule:
    def __init__(self, *, code, options):
        self._library = _compile(code, os.environ.get("CUDA_SHIM_SANITIZER"))

    def get_function(self, name):
        run = getattr(self._library, f"launch_{name}")

        def launch(grid, block, arguments):
            [parameter] = arguments
            assert parameter.size == 1 and block == (256,) and grid[0] > 0
            with _device_lock:
                # CuPy reuses freed memory in the stream's order, so what a queued kernel was given outlasts it.
                given = np.array(parameter[0].tolist())
                held = [raw for raw in _allocations.values() if _reaches(given, raw)]
            launches.append((name, _current_stream()))
            _current_stream().queue.append(lambda held=held: run(grid[0], parameter.ctypes.data_as(ctypes.c_void_p)))

        return launch


cuda = SimpleNamespace(
    is_available=lambda: True,
    get_device_id=lambda: 0,
    get_current_stream=_current_stream,
    Device=lambda device_id: SimpleNamespace(use=lambda: None),
    Stream=Stream,
    alloc_pinned_memory=lambda nbytes: bytearray(b"\xee" * nbytes),
    UnownedMemory=lambda ptr, size, owner, device_id: SimpleNamespace(ptr=ptr, size=size),
    MemoryPointer=lambda unowned, offset: unowned,
)
