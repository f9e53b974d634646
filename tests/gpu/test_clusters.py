import os
import sys
from types import SimpleNamespace

import pytest

distributed = pytest.importorskip("distributed")

from curator_core import BackendError, get_client  # noqa: E402
from tests.support import Output, write_jsonl  # noqa: E402


@pytest.fixture
def dask_cuda_options(emulated, monkeypatch):
    """dask-cuda's place is taken by a plain cluster of one worker. This gives the options meant for dask-cuda."""
    given = {}

    def start(**options):
        given.update({name: options.pop(name) for name in list(options) if name.startswith(("rmm_", "enable_"))})
        return distributed.LocalCluster(**{"n_workers": 1, "threads_per_worker": 1, **options})

    monkeypatch.setitem(sys.modules, "dask_cuda", SimpleNamespace(LocalCUDACluster=start))
    return given


def test_cpu_workers_join_the_gpu_workers(dask_cuda_options):
    pytest.importorskip("prefect")
    from curator_core.flows.gpu_cluster import mixed_cluster

    with mixed_cluster(None, most_useful=1) as cluster, distributed.Client(cluster) as client:
        workers = client.scheduler_info(n_workers=-1)["workers"]
        assert {worker["name"]: worker["resources"] for worker in workers.values()} == {0: {"GPU": 1}, "cpu-0": {}}
        assert all(address.startswith("tls://127.0.0.1:") for address in workers)
        assert client.submit(os.getenv, "CUDA_VISIBLE_DEVICES", workers=["cpu-0"]).result() == ""
    assert dask_cuda_options == {"rmm_async": True, "rmm_allocator_external_lib_list": ["cupy"]}


@pytest.mark.parametrize(
    ("options", "is_async", "pool"),
    [({}, True, None), ({"rmm_async": False}, False, "1024M"), ({"rmm_managed_memory": True}, False, "1024M")],
)
def test_get_client_gives_dask_cuda_memory_options_that_go_together(dask_cuda_options, options, is_async, pool):
    with get_client("gpu", processes=False, **options):
        assert (dask_cuda_options["rmm_async"], dask_cuda_options["rmm_pool_size"]) == (is_async, pool)


def test_a_gpu_cluster_without_a_gpu_is_refused(dask_cuda_options, emulated, monkeypatch):
    monkeypatch.setattr(emulated.cuda, "is_available", lambda: False)
    with pytest.raises(BackendError, match="No GPU was found"):
        get_client("gpu")


def test_a_cluster_within_the_process_listens_on_loopback_only():
    psutil = pytest.importorskip("psutil")

    def listening():
        return {link.laddr for link in psutil.Process().net_connections() if link.status == "LISTEN"}

    before = listening()
    with get_client(n_workers=1, processes=False):
        opened = listening() - before
    assert {address.ip for address in opened} == {"127.0.0.1"}
    assert 8787 not in {address.port for address in opened}


@pytest.mark.gpu
def test_a_flow_on_dask_cuda_gives_the_cpus_bytes(real_cudf, cli, tmp_path):
    pytest.importorskip("dask_cuda")
    pytest.importorskip("prefect")
    write_jsonl(tmp_path / "in.jsonl", [f"Dòcument {number}, 東京。" * number for number in range(500)])
    steps = {
        "cpu": "NormalizeCharacters",
        "gpu": "ToBackend: {backend: cudf}, NormalizeCharacters: {device: gpu}, ToBackend: {backend: pandas}",
    }
    for cluster in steps:
        (tmp_path / "recipe.yaml").write_text(f"steps: [{steps[cluster]}]")
        finished = cli("run", "recipe.yaml", "in.jsonl", "-o", cluster, "--cluster", cluster)
        assert finished.returncode == 0, finished.stderr
    assert Output(tmp_path / "gpu").summary["kept"] == 500
    assert Output(tmp_path / "gpu").kept_bytes == Output(tmp_path / "cpu").kept_bytes
