"""Which device does the work, and what happens where it is missing."""

import sys
import threading

import pandas as pd
import pytest

from curator_core import BackendError, CharacterNormalizer, NormalizeCharacters
from curator_core.normalizer import choice
from curator_core.normalizer.choice import DeviceChoice

MEGABYTE = 1 << 20


@pytest.fixture(params=["no CuPy", "no device", "no compiler"])
def without_gpu(request, emulated, monkeypatch):
    """What the error should say."""
    if request.param == "no CuPy":
        monkeypatch.setitem(sys.modules, "cupy", None)
        return "pip install"
    if request.param == "no device":
        monkeypatch.setattr(emulated.cuda, "is_available", lambda: False)
        return "No GPU was found"
    monkeypatch.delattr(emulated, "RawModule")
    return "can't start on the GPU"


@pytest.mark.parametrize("rows", [[], ["A"]])
def test_gpu_never_falls_back(without_gpu, rows):
    with pytest.raises(BackendError, match=without_gpu):
        CharacterNormalizer(True, device="gpu").normalize(pd.Series(rows, dtype="str"))


def test_the_step_is_refused_before_anything_is_computed(without_gpu):
    pytest.importorskip("distributed")
    from curator_core import Sequential
    from curator_core.datasets import DocumentDataset

    step = NormalizeCharacters(device="gpu")
    step.check()
    with pytest.raises(BackendError, match=without_gpu):
        Sequential([step])(DocumentDataset.from_pandas(pd.DataFrame({"text": ["A"]})))


def test_with_a_cluster_it_is_the_workers_that_need_a_gpu(emulated, monkeypatch, request):
    distributed = pytest.importorskip("distributed")
    from curator_core.datasets import DocumentDataset

    def is_in_a_worker():
        return threading.current_thread() is not threading.main_thread()

    dataset = DocumentDataset.from_pandas(pd.DataFrame({"text": ["A"]}))
    with distributed.Client(request.getfixturevalue("scheduler")):
        monkeypatch.setattr(emulated.cuda, "is_available", is_in_a_worker)
        assert NormalizeCharacters(device="gpu")(dataset).to_pandas()["normalized_text"].tolist() == ["a"]
        monkeypatch.setattr(emulated.cuda, "is_available", lambda: not is_in_a_worker())
        with pytest.raises(BackendError, match="No GPU was found"):
            NormalizeCharacters(device="gpu")(dataset)


def test_auto_works_without_a_gpu(without_gpu, monkeypatch):
    monkeypatch.setattr(choice, "SMALLEST_FOR_GPU", 1)
    normalizer = CharacterNormalizer(True)
    assert [normalizer.normalize(pd.Series(["A"]))[0] for _ in range(4)] == ["a"] * 4


def test_auto_tries_the_gpu_on_large_batches_only(emulated, monkeypatch):
    monkeypatch.setattr(choice, "SMALLEST_FOR_GPU", 100)
    normalizer = CharacterNormalizer(True)
    for size in 99, 100:
        assert not emulated.launches
        assert [normalizer.normalize(pd.Series(["A" * size]))[0] for _ in range(2)] == ["a" * size] * 2
    assert emulated.launches


def settle(chooser, nbytes):
    """The device chosen in the end, where the CPU does 1 GB/s, and the GPU 10 GB/s after 4 ms."""
    for _ in range(10):
        on_gpu = chooser.takes_gpu(nbytes)
        chooser.record(on_gpu, nbytes, 0.004 + nbytes / 1e10 if on_gpu else nbytes / 1e9)
    return "gpu" if chooser.takes_gpu(nbytes) else "cpu"


def test_auto_settles_on_the_faster_device_for_each_size(emulated):
    chooser = DeviceChoice()
    assert [settle(chooser, size * MEGABYTE) for size in (2, 64, 3)] == ["cpu", "gpu", "cpu"]


def test_a_short_job_does_not_start_cuda(monkeypatch):
    monkeypatch.delitem(sys.modules, "cupy", raising=False)
    chooser = DeviceChoice()
    assert [settle(chooser, 64 * MEGABYTE) for _ in range(2)] == ["cpu", "gpu"]
