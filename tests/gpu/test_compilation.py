"""NVRTC compiles the CUDA source as CuPy has it do. That takes no GPU."""

import ctypes
import re
from importlib.metadata import PackageNotFoundError, files

import pytest

from curator_core.kernels.normalize_gpu import KERNELS, OPTIONS, cuda_source


@pytest.fixture(scope="module")
def nvrtc():
    try:
        libraries = {
            path.name.partition(".")[0]: path.locate() for path in files("nvidia-cuda-nvrtc") if ".so" in path.name
        }
    except PackageNotFoundError:
        pytest.skip("needs the package nvidia-cuda-nvrtc")
    ctypes.CDLL(libraries["libnvrtc-builtins"])
    return ctypes.CDLL(libraries["libnvrtc"])


def compile_for(nvrtc, architecture, source):
    """The status and the log."""
    program, size = ctypes.c_void_p(), ctypes.c_size_t()
    assert not nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.encode(), b"normalize.cu", 0, None, None)
    options = [option.encode() for option in (*OPTIONS, f"-arch={architecture}", "--ptxas-options=-v")]
    status = nvrtc.nvrtcCompileProgram(program, len(options), (ctypes.c_char_p * len(options))(*options))
    nvrtc.nvrtcGetProgramLogSize(program, ctypes.byref(size))
    log = ctypes.create_string_buffer(size.value)
    nvrtc.nvrtcGetProgramLog(program, log)
    nvrtc.nvrtcDestroyProgram(ctypes.byref(program))
    return status, log.value.decode()


@pytest.mark.parametrize("has_tokens", [False, True])
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_100"])
def test_it_compiles_without_warnings_and_keeps_its_arrays_in_registers(nvrtc, architecture, has_tokens):
    status, log = compile_for(nvrtc, architecture, cuda_source(has_tokens))
    assert status == 0 and "warning" not in log, log
    assert set(re.findall(r"entry function '(\w+)'", log)) == set(KERNELS)
    assert re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill", log) == [("0", "0")] * len(KERNELS)
