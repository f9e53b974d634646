import itertools
import logging
import os
import signal
import subprocess
import sys
import tempfile
from importlib.util import find_spec
from pathlib import Path

import pytest

from tests.support import Output

# Set before Prefect or an S3 client is imported: tests talk to their own servers only, and report to no one.
_home = tempfile.TemporaryDirectory(prefix="curator-tests-")
for _name in [name for name in os.environ if name.startswith("PREFECT_")]:
    del os.environ[_name]
os.environ.update(
    CURATOR_HOME=_home.name,
    PREFECT_HOME=_home.name,
    PREFECT_SERVER_ANALYTICS_ENABLED="false",
    DO_NOT_TRACK="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    AWS_EC2_METADATA_DISABLED="true",
)

# A job started in the background ignores Ctrl-C, and so would the programs that tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)

# The GPU tests also run where only the normalizer's own dependencies are installed.
if find_spec("hypothesis"):
    from hypothesis import HealthCheck, settings

    # The first example of a kernel's test waits for the compiler.
    settings.register_profile(
        "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
    )
    settings.load_profile("seeded")


@pytest.fixture(scope="session")
def server():
    from curator_core.flows.server import LocalServer

    with LocalServer() as started:
        started.wait_until_ready()
        yield started


@pytest.fixture(scope="session")
def api(server):
    """Points this process's Prefect client at the shared server."""
    from curator_core.flows.server import prefect_api

    with prefect_api(server):
        yield server


@pytest.fixture(scope="session")
def scheduler():
    """The address of a Dask cluster within this process, where a run takes a fraction of a second."""
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "memory_limit": 0}
    with LocalCluster(
        n_workers=1,
        threads_per_worker=2,
        processes=False,
        scheduler_kwargs={"dashboard": False},
        silence_logs=logging.ERROR,
        **options,
    ) as cluster:
        assert cluster.scheduler.http_server.port != 8787, "That port is for the user's own dashboard."
        yield cluster.scheduler_address


@pytest.fixture
def run(api, scheduler, tmp_path):
    """`run(recipe, input, output=None, **options)` runs the real flow and gives its Output, even if shards fail.

    The recipe is a Module, a list of them, a shipped name, a path, or a recipe's YAML.
    """
    from curator_core import Sequential
    from curator_core.errors import ShardsFailed
    from curator_core.flows import curate

    numbers = itertools.count()

    def run_flow(recipe, input, output=None, **options):
        output = output or tmp_path / f"out-{next(numbers)}"
        if isinstance(recipe, list):
            recipe = Sequential(recipe)
        elif isinstance(recipe, str) and "steps:" in recipe:
            (tmp_path / "recipe.yaml").write_text(recipe)
            recipe = tmp_path / "recipe.yaml"
        try:
            curate(recipe, input, output, **{"cluster": scheduler, **options})
        except ShardsFailed:
            assert Output(output).summary["shards"]["failed"]
        return Output(output)

    return run_flow


@pytest.fixture
def cli(request, tmp_path):
    """`cli("run", ...)` runs the installed command in `tmp_path`, with real worker processes."""

    def run_command(*arguments, own_server=False, env=None):
        environment = {**os.environ, "COLUMNS": "200"}
        if arguments[0] in ("run", "retry", "demo") and not own_server:
            shared = request.getfixturevalue("server")
            environment |= {"PREFECT_API_URL": shared.api_url, "PREFECT_API_AUTH_STRING": shared.auth}
        command = [Path(sys.executable).with_name("curate"), *map(str, arguments)]
        environment |= env or {}
        return subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, timeout=600)

    return run_command
