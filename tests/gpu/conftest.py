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


@pytest.fixture
def real_cudf(hardware):
    pytest.importorskip("dask_cudf", reason="needs cuDF")
    return pytest.importorskip("cudf")


@pytest.fixture
def stand_in(emulated, monkeypatch):
    pytest.importorskip("dask.dataframe")
    from dask.dataframe.dask_expr._backends import ToPandasBackend

    from tests.gpu import stand_in_cudf

    for name, module in stand_in_cudf.modules().items():
        monkeypatch.setitem(sys.modules, name, module)
    # Dask would see that the stand-in's frames are pandas frames, and skip the move.
    monkeypatch.setattr(ToPandasBackend, "_simplify_down", lambda _: None)
    return sys.modules["cudf"]


@pytest.fixture(params=["stand_in", pytest.param("real_cudf", marks=pytest.mark.gpu)])
def cudf(request):
    return request.getfixturevalue(request.param)
