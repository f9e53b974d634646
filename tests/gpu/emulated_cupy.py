"""The few parts of CuPy that the normalizer uses, on the CPU. Kernels are the real CUDA source under cuda_shim.h.

Work is queued on its stream and done only when someone waits for it, and new memory holds rubbish, so a missing
wait or an unwritten byte gives a wrong result. `CUDA_SHIM_SANITIZER=address` or `thread` builds with that sanitizer.
"""

import ctypes
import gc
import os
import re
import subprocess
import tempfile
import threading
import time
import weakref
from contextlib import nullcontext
from functools import cache, partial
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
        vars(_current).setdefault("entered", [_default_stream]).append(self)
        self.use()

    def __exit__(self, *_):
        """As in CuPy, this forgets a stream that was made current with `use`."""
        _current.entered.pop()
        _current.entered[-1].use()

    def synchronize(self):
        with _device_lock:
            while self.queue:
                self.queue.pop(0)()


_default_stream = Stream()


def _current_stream():
    return getattr(_current, "stream", _default_stream)


class Event:
    def record(self):
        self.synchronize = _current_stream().synchronize
        _current_stream().queue.append(lambda: setattr(self, "time", time.perf_counter()))


class MemoryPool:
    """Only its size: the most that was allocated since it was made."""

    malloc = None

    def __init__(self):
        gc.collect()
        self._before = memory.peak = memory.used

    def total_bytes(self):
        return memory.peak - self._before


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

    def copy(self):
        return asarray(self.get())

    def set(self, source):
        assert (source.dtype, source.shape) == (self.dtype, self.values.shape)
        _current_stream().queue.append(lambda: np.copyto(self.values, source))

    def get(self, out=None, blocking=True):
        if not self.values.flags.contiguous:
            with _current_stream() as stream:
                launches.append(("copy", stream))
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
    return ((addresses >= raw.ctypes.data) & (addresses <= raw.ctypes.data + raw.nbytes)).any()


class RawModule:
    def __init__(self, *, code, options):
        self._library = _compile(code, os.environ.get("CUDA_SHIM_SANITIZER"))

    def run(self, name, blocks, parameter, arrays):
        getattr(self._library, f"launch_{name}")(blocks, parameter)

    def get_function(self, name):
        def launch(grid, block, arguments):
            [parameter] = arguments
            assert parameter.size == 1 and block == (256,) and 0 < grid[0] < 2**31
            with _device_lock:
                # CuPy reuses freed memory in the stream's order, so what a queued kernel was given outlasts it.
                held = [raw for raw in _allocations.values() if _reaches(parameter.view(np.int64), raw)]
            launches.append((name, _current_stream()))
            _current_stream().queue.append(partial(self.run, name, grid[0], parameter.tobytes(), held))

        return launch


cuda = SimpleNamespace(
    is_available=lambda: True,
    get_device_id=lambda: 0,
    get_current_stream=_current_stream,
    Device=lambda device_id: SimpleNamespace(use=lambda: None),
    Stream=Stream,
    Event=Event,
    get_elapsed_time=lambda start, stop: (stop.time - start.time) * 1e3,
    MemoryPool=MemoryPool,
    using_allocator=lambda allocator: nullcontext(),
    runtime=SimpleNamespace(getDeviceProperties=lambda device_id: {"name": b"Emulation"}),
    alloc_pinned_memory=lambda nbytes: bytearray(b"\xee" * nbytes),
    UnownedMemory=lambda ptr, size, owner, device_id: SimpleNamespace(ptr=ptr, size=size),
    MemoryPointer=lambda unowned, offset: unowned,
)
