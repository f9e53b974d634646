"""NVRTC from its Python package. It compiles without a GPU or a driver."""

import ctypes
from functools import cache
from importlib.metadata import files

from curator_core.kernels.normalize_gpu import OPTIONS


@cache
def _library():
    paths = {path.name.partition(".")[0]: path.locate() for path in files("nvidia-cuda-nvrtc") if ".so" in path.name}
    ctypes.CDLL(paths["libnvrtc-builtins"])
    return ctypes.CDLL(paths["libnvrtc"])


def compile_for(architecture, source):
    """The machine code and the log."""
    nvrtc, program = _library(), ctypes.c_void_p()

    def fetch(part):
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        content = ctypes.create_string_buffer(size.value)
        getattr(nvrtc, f"nvrtcGet{part}")(program, content)
        return content.raw

    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"normalize.cu", 0, None, None)
    options = [option.encode() for option in (*OPTIONS, f"-arch={architecture}", "--ptxas-options=-v")]
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    code, log = fetch("CUBIN"), fetch("ProgramLog").decode()
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    assert status == 0, log
    return code, log
