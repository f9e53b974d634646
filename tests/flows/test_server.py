"""Which server a run from a shell uses, and what is left of it afterwards."""

import asyncio
import os
import sqlite3
from contextlib import closing

import httpx
import pytest
from distributed import Client
from starlette.requests import Request
from starlette.responses import PlainTextResponse

from curator_core.flows.busy_database import RetryWhenBusy
from curator_core.flows.local_cluster import local_cluster
from tests.flows.processes import free_port
from tests.support import Output, write_jsonl


@pytest.fixture
def recipe(tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", ["one two"])
    (tmp_path / "own.yaml").write_text("input: in\noutput: out\nsteps: [WordCountFilter: {min_words: 1}]")
    return "own.yaml"


def test_run_with_its_own_server_keeps_the_whole_history(cli, server, recipe, tmp_path):
    """The server stops right after the run, so this depends on its queue of events being emptied first."""
    unused_proxy = f"http://127.0.0.1:{free_port()}"
    result = cli("run", recipe, "-o", "remembered", own_server=True, env={"HTTP_PROXY": unused_proxy, "no_proxy": ""})
    assert (result.returncode, result.stderr) == (0, "")
    with closing(sqlite3.connect(f"{os.environ['CURATOR_HOME']}/prefect.db")) as database:
        rows = database.execute(
            "SELECT f.state_type, t.name, t.state_type FROM flow_run f JOIN task_run t ON t.flow_run_id = f.id"
            " WHERE f.name = 'own to remembered' ORDER BY t.name"
        )
        assert list(rows) == [("COMPLETED", name, "COMPLETED") for name in ("WordCountFilter: a.00000", "a.00000")]


def test_server_in_a_prefect_profile_is_used(cli, server, history, recipe, tmp_path):
    settings = "".join(f'{name} = "{value}"\n' for name, value in history.env.items())
    (tmp_path / "profiles.toml").write_text(f'active = "team"\n[profiles.team]\n{settings}')
    environment = {"PREFECT_PROFILES_PATH": str(tmp_path / "profiles.toml"), "CURATOR_HOME": str(tmp_path / "home")}
    assert cli("run", recipe, own_server=True, env=environment).returncode == 0
    assert history.state(history.run_named("own to out"))["type"] == "COMPLETED"
    assert Output(tmp_path / "out").texts == ["one two"]


def test_wrong_password_is_one_line(cli, recipe):
    result = cli("run", recipe, "--cluster", "tcp://127.0.0.1:1", env={"PREFECT_API_AUTH_STRING": "not:this"})
    assert result.returncode == 2
    assert result.stderr.count("\n") == 1 and "refused the login" in result.stderr


def test_local_cluster_takes_no_client_without_its_key():
    with local_cluster("cpu", 1, 1) as cluster, pytest.raises(OSError):
        Client(cluster.scheduler_address.replace("tls://", "tcp://"), timeout=1, set_as_default=False)


def test_request_that_meets_a_busy_database_is_tried_again():
    bodies = []

    async def busy_twice(scope, receive, send):
        bodies.append(await Request(scope, receive).body())
        await PlainTextResponse("answer", 503 if len(bodies) < 3 else 201)(scope, receive, send)
        if len(bodies) < 3:
            raise sqlite3.OperationalError("database is locked")

    async def press_run():
        async with httpx.AsyncClient(transport=httpx.ASGITransport(RetryWhenBusy(busy_twice))) as client:
            return await client.post("http://127.0.0.1/", content=b"form", auth=("user", "password"))

    response = asyncio.run(press_run())
    assert (response.status_code, response.text, bodies) == (201, "answer", [b"form"] * 3)
