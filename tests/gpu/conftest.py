import shutil
import sys

import pytest

from curator_core.data.cudf_bridge import require_gpu
from curator_core.errors import BackendError
from curator_core.normalizer import step
from tests.gpu import emulated_cupy


@pytest.fixture
def hardware():
    """CuPy, on a real GPU."""
    try:
        return require_gpu()
    except BackendError as error:
        pytest.skip(f"needs a GPU: {str(error).partition('. ')[0]}")


@pytest.fixture
def emulated(monkeypatch):
    """CuPy's place is taken by an emulation that runs the CUDA source on the CPU."""
    if not shutil.which("g++"):
        pytest.skip("needs g++")
    monkeypatch.setitem(sys.modules, "cupy", emulated_cupy)
    monkeypatch.setattr(emulated_cupy.memory, "limit", float("inf"))
    emulated_cupy.launches.clear()
    step._shared_normalizer.cache_clear()
    yield emulated_cupy
    step._shared_normalizer.cache_clear()


@pytest.fixture(params=["emulated", pytest.param("hardware", marks=pytest.mark.gpu)])
def cupy(request):
    return request.getfixturevalue(request.param)
