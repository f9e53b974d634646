"""Real programs for the tests to talk to, all on loopback."""

import base64
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil

PATIENCE = 180
FINAL = ("COMPLETED", "FAILED", "CRASHED", "CANCELLED")


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting for {what}."
        time.sleep(0.1)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def family(pid):
    with suppress(psutil.NoSuchProcess):
        return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
    return []


def are_gone(processes):
    def is_gone(process):
        with suppress(psutil.NoSuchProcess):
            return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
        return True

    return all(map(is_gone, processes))


def listening(processes):
    addresses = set()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            addresses |= {c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN}
    return addresses


@contextmanager
def program(name, *arguments, log, env=None, cwd=None):
    """A program of this environment, which ends with the block, along with all that it started."""
    with log.open("w") as output:
        process = subprocess.Popen(
            [Path(sys.executable).with_name(name), *map(str, arguments)],
            env={**os.environ, "COLUMNS": "200", "PYTHONUNBUFFERED": "1", **(env or {})},
            cwd=cwd or log.parent,
            stdout=output,
            stderr=output,
            start_new_session=True,
        )
    try:
        yield process
    finally:
        for member in family(process.pid) if process.poll() is None else []:
            with suppress(psutil.NoSuchProcess):
                member.kill()
        process.wait()


class Api:
    """Prefect's REST API, called as its UI calls it."""

    def __init__(self, origin, auth):
        self.origin, self.auth = origin, auth
        self.env = {"PREFECT_API_URL": f"{origin}/api", "PREFECT_API_AUTH_STRING": auth}
        token = base64.b64encode(auth.encode()).decode()
        self.http = httpx.Client(
            base_url=f"{origin}/api", headers={"Authorization": f"Basic {token}"}, timeout=PATIENCE, trust_env=False
        )

    def get(self, path):
        return self.http.get(path).raise_for_status().json()

    def post(self, path, **body):
        return self.http.post(path, json=body).raise_for_status().json()

    def trigger(self, deployment, **parameters):
        identifier = self.get(f"/deployments/name/{deployment}")["id"]
        parameters = json.loads(json.dumps(parameters, default=str))
        return self.post(f"/deployments/{identifier}/create_flow_run", parameters=parameters)["id"]

    def state(self, run):
        return self.get(f"/flow_runs/{run}")["state"]

    def outcome(self, run):
        return wait_for(lambda: (state := self.state(run))["type"] in FINAL and state, "the run's end")

    def run_named(self, name):
        query = {"flow_runs": {"name": {"any_": [name]}}, "sort": "EXPECTED_START_TIME_DESC"}
        return wait_for(lambda: self.post("/flow_runs/filter", **query), name)[0]["id"]

    def tasks(self, run):
        return self.post("/task_runs/filter", flow_runs={"id": {"any_": [run]}})

    def settled_tasks(self, run, count):
        def settled():
            tasks = self.tasks(run)
            return len(tasks) >= count and all(task["state_type"] in FINAL for task in tasks) and tasks

        return wait_for(settled, "all tasks to end")

    def artifacts(self, run):
        found = self.post("/artifacts/filter", flow_runs={"id": {"any_": [run]}}, sort="CREATED_DESC")
        return {artifact["key"]: artifact for artifact in reversed(found)}


@contextmanager
def serving(home, *arguments):
    """`curate serve`, as an Api that also has its `process` and `log`."""
    home.mkdir(exist_ok=True)
    log = home / "serve.txt"
    with program("curate", "serve", *arguments, "--port", "0", log=log, env={"CURATOR_HOME": str(home)}) as process:
        wait_for(lambda: "Serving." in log.read_text() or process.poll() is not None, "curate serve")
        assert process.poll() is None, log.read_text()
        api = Api(re.search(r"http://\S+", log.read_text())[0], (home / "password").read_text().strip())
        api.process, api.log, api.home = process, log, home
        with api.http:
            yield api


@contextmanager
def browser_page(origin):
    """A page in the installed Chromium, which can resolve no other host. `page.strays` lists any attempt."""
    from playwright.sync_api import sync_playwright

    options = ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--no-proxy-server"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=options)
        page = browser.new_page(viewport={"width": 1280, "height": 900}, base_url=origin)
        page.set_default_timeout(PATIENCE * 1000)
        page.strays = []

        def refuse(route):
            page.strays.append(route.request.url)
            route.abort()

        # The server would fetch its collections from the internet.
        page.route(lambda url: not url.startswith(origin) or "/api/collections/" in url, refuse)
        try:
            yield page
        except Exception as error:
            error.add_note(page.locator("body").aria_snapshot())
            raise
        finally:
            browser.close()
