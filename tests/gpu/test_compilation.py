"""NVRTC compiles the CUDA source as CuPy has it do. That takes no GPU."""

import re
from importlib.metadata import distributions

import pytest

from curator_core.kernels.normalize_gpu import KERNELS, cuda_source
from tests.gpu.nvrtc import compile_for


@pytest.mark.skipif(not any(distributions(name="nvidia-cuda-nvrtc")), reason="needs the package nvidia-cuda-nvrtc")
@pytest.mark.parametrize("has_tokens", [False, True])
@pytest.mark.parametrize("architecture", ["sm_75", "sm_90", "sm_100"])
def test_it_compiles_without_warnings_and_keeps_its_arrays_in_registers(architecture, has_tokens):
    _, log = compile_for(architecture, cuda_source(has_tokens))
    assert "warning" not in log, log
    assert set(re.findall(r"entry function '(\w+)'", log)) == set(KERNELS)
    assert re.findall(r"(\d+) bytes stack frame, (\d+) bytes spill", log) == [("0", "0")] * len(KERNELS)
