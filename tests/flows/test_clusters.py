"""A scheduler and workers started as programs of their own, as a team would start them."""

import threading
from contextlib import ExitStack

import pytest
from distributed import Client

from curator_core.errors import BackendError, UsageError
from curator_core.flows import admission, curate
from curator_core.flows.server import Server, prefect_api
from curator_core.io.storage import Location
from curator_core.run.folder import OutputFolder
from tests.flows.processes import PATIENCE, free_port, program, wait_for
from tests.support import Output, write_jsonl


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("cluster"), free_port()
    address = f"tcp://127.0.0.1:{port}"
    private = ("--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
    worker = ("dask", "worker", address, *private, "--nthreads", 1, "--no-nanny", "--name")
    with ExitStack() as stack:
        stack.enter_context(program("dask", "scheduler", *private, "--port", port, log=folder / "scheduler.log"))
        stack.enter_context(program(*worker, "cpu", log=folder / "cpu.log"))
        hidden = {"CUDA_VISIBLE_DEVICES": ""}
        stack.enter_context(program(*worker, "gpu", "--resources", "GPU=1", log=folder / "gpu.log", env=hidden))
        with Client(address, timeout=PATIENCE, set_as_default=False) as client:
            client.wait_for_workers(2, PATIENCE)
        yield address


@pytest.fixture
def corpus(tmp_path):
    for number in range(12):
        write_jsonl(tmp_path / f"in/{number:02d}.jsonl", [f"text{number}"])
    return tmp_path / "in"


def test_plugins_travel_and_modules_run_on_their_kind_of_worker(run, cluster, recipe_of, corpus):
    output = run(recipe_of("Sign", "SignOnGpu", "Sign"), corpus, cluster=cluster)
    assert output.texts == [f"text{number} cpu gpu cpu" for number in range(12)]


def test_gpu_module_is_refused_where_no_worker_has_the_resource(run, recipe_of, corpus, tmp_path):
    with pytest.raises(BackendError, match="SignOnGpu needs a GPU, but no worker"):
        run(recipe_of("SignOnGpu"), corpus, tmp_path / "out")
    assert not (tmp_path / "out/kept").exists()


@pytest.mark.parametrize("steps", ["NormalizeCharacters: {device: gpu}", "ToBackend: cudf, ToBackend: pandas"])
def test_worker_that_only_claims_a_gpu_is_refused(run, cluster, corpus, tmp_path, steps):
    with pytest.raises(BackendError, match=r"The worker tcp://\S+ can't do this run"):
        run(f"steps: [{steps}]", corpus, tmp_path / "out", cluster=cluster)
    assert not (tmp_path / "out/kept").exists()


def test_other_versions_are_refused(run, cluster, corpus, monkeypatch):
    real = admission.versions()
    monkeypatch.setitem(real, "prefect", "2.0")
    with pytest.raises(UsageError, match=r"has prefect 3\.\S+, not 2\.0"):
        run("steps: []", corpus, cluster=cluster)


def test_storage_that_workers_do_not_share_is_refused(run, cluster, corpus):
    with pytest.raises(UsageError, match="can't see memory://unshared"):
        run("steps: []", corpus, "memory://unshared", cluster=cluster)


def test_address_without_a_scheduler_is_refused(run, corpus):
    with pytest.raises(UsageError, match="Can't reach a Dask scheduler"):
        run("steps: []", corpus, cluster="nonsense://127.0.0.1:1")


def test_cancel_stops_the_work_on_a_cluster_that_stays(server, history, cluster, recipe_of, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [f"wait {tmp_path}/gate"])
    recipe, endings = recipe_of("Obey"), []

    def flow():
        with prefect_api(Server(server.origin, server.auth)):
            endings.append(curate(recipe, tmp_path / "in", tmp_path / "cancelled", cluster=cluster, return_state=True))

    thread = threading.Thread(target=flow)
    thread.start()
    wait_for((tmp_path / "gate").exists)
    history.post(f"/flow_runs/{history.run_named('trouble to cancelled')}/set_state", state={"type": "CANCELLING"})
    thread.join(PATIENCE)
    assert endings[0].is_cancelled()

    # The worker comes back from its step to a run that is over. The next task shows that it has finished.
    (tmp_path / "gate.go").touch()
    with prefect_api(server):
        curate(recipe, tmp_path / "in", tmp_path / "next", cluster=cluster)
    assert Output(tmp_path / "cancelled").kept == []
    assert list(OutputFolder(Location.of(tmp_path / "cancelled")).markers()) == []
