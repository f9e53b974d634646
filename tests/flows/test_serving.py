"""`curate serve`, used as an operator uses it: through the browser and the API."""

import json
import os
import re
import shutil
import signal
import stat
from pathlib import Path

import httpx
import pytest
import websockets.sync.client
from websockets.exceptions import InvalidStatus

from tests.flows.processes import FINAL, PATIENCE, are_gone, browser_page, family, listening, program, serving, wait_for
from tests.support import Output, write_jsonl

RECIPES = {
    "web": "description: Keeps pages of three words or more.\nsteps: [WordCountFilter: {min_words: 3}]",
    "trouble": "plugins: [troublemakers.py]\nsteps: [Obey]",
    "inbox": "input: ../inbox\noutput: ../digest\nschedule: {interval: 3s}\nplugins: [troublemakers.py]\nsteps: [Obey]",
    "nightly": 'input: a\noutput: b\nschedule: {cron: "0 2 29 2 *", timezone: Asia/Tokyo}\nsteps: []',
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    for name in ("recipes", "inbox", "home/tasks"):
        (folder / name).mkdir(parents=True)
    for name in "flows.py", "tasks/__init__.py":  # It is served from a Prefect user's own project.
        (folder / "home" / name).write_text("raise SystemExit('a module of the user was imported')")
    shutil.copy(Path(__file__).with_name("troublemakers.py"), folder / "recipes")
    for name, recipe in RECIPES.items():
        (folder / f"recipes/{name}.yaml").write_text(recipe)
    with serving(folder / "home", folder / "recipes") as api:
        api.folder, api.inbox = folder, api.get("/deployments/name/curate/inbox")["id"]
        api.post(f"/deployments/{api.inbox}/pause_deployment")
        yield api


def test_trigger_fail_mend_and_retry_in_the_browser(site, tmp_path):
    write_jsonl(tmp_path / "raw/blogs.jsonl", ["one two three four", "short"])
    write_jsonl(tmp_path / "raw/news.jsonl", [{"<img src=/lure> ![x](/lure)": "a page under another name"}])
    with browser_page(site.origin) as page:
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto("/")
        page.get_by_role("textbox").fill(site.auth)
        page.get_by_role("button", name="Login").click()
        page.get_by_role("link", name="Deployments").first.wait_for()
        page.goto(f"/v2/deployments/deployment/{site.get('/deployments/name/curate/web')['id']}/run")
        page.wait_for_load_state("networkidle")
        page.get_by_role("textbox", name="input").fill(str(tmp_path / "raw"))
        page.get_by_role("textbox", name="output").fill(str(tmp_path / "clean"))
        page.get_by_role("button", name="Submit").click()
        page.get_by_role("link", name="View run").wait_for()
        run = site.run_named("web to clean")
        assert site.outcome(run)["type"] == "FAILED"

        page.goto(f"/v2/runs/flow-run/{run}?tab=Logs")
        page.get_by_text("1 of 2 shards failed").first.wait_for()
        page.get_by_role("tab", name="Artifacts").click()
        page.get_by_role("heading", name="failed-shards").click()
        page.get_by_role("cell", name="<img src=/lure> ![x](/lure)").wait_for()

        write_jsonl(tmp_path / "raw/news.jsonl", ["a page that was mended"])
        page.goto(f"/v2/runs/flow-run/{run}")
        page.get_by_role("button", name="Open menu").click()
        page.get_by_role("menuitem", name="Retry").click()
        page.get_by_role("alertdialog").get_by_role("button", name="Retry").click()
        wait_for(lambda: site.get(f"/flow_runs/{run}")["run_count"] == 2)
        assert site.outcome(run)["type"] == "COMPLETED"
        assert page.strays == []
        assert [url for url in requests if "lure" in url] == []

    retried = [task["name"] for task in site.settled_tasks(run, 4) if task["flow_run_run_count"] == 2]
    assert sorted(retried) == ["WordCountFilter: news.00000", "news.00000"]
    assert Output(tmp_path / "clean").texts == ["one two three four", "a page that was mended"]


def test_form_is_flat_and_described(site):
    fields = site.get("/deployments/name/curate/web")["parameter_openapi_schema"]["properties"]
    assert list(fields) == ["input", "output", "cluster", "workers", "format", "overrides", "overwrite"]
    assert all(field["description"] and "type" in field for field in fields.values())
    assert fields["cluster"]["enum"] == ["auto", "cpu", "gpu"]
    (schedule,) = site.get("/deployments/name/curate/nightly")["schedules"]
    assert (schedule["schedule"]["cron"], schedule["schedule"]["timezone"]) == ("0 2 29 2 *", "Asia/Tokyo")


@pytest.mark.parametrize(
    "parameters",
    [
        {"input": "s3://KEY:hunter2@bucket/raw"},
        {"overrides": ["Step.path=https://127.0.0.1/model?token=hunter2"]},
        {"cluster": "tcp://127.0.0.1:1"},
    ],
)
def test_server_does_not_store_what_a_form_may_not_hold(site, parameters):
    with pytest.raises(httpx.HTTPStatusError, match="409"):
        site.trigger("curate/web", **{"input": "a", "output": "b", **parameters})


def test_server_needs_its_password_and_its_own_origin(site):
    assert httpx.post(f"{site.origin}/api/flow_runs/count", trust_env=False).status_code == 401
    assert site.http.post("/flow_runs/count", headers={"Origin": site.origin}).status_code == 200
    for headers in {"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Host": "rebound.test"}:
        assert site.http.post("/flow_runs/count", headers=headers).status_code == 403
    events = f"{site.origin.replace('http', 'ws')}/api/events/out"
    with pytest.raises(InvalidStatus, match="403"), websockets.sync.client.connect(events, origin="null", proxy=None):
        pass
    assert {stat.S_IMODE((site.home / name).stat().st_mode) for name in ("password", "serve.json", "prefect.db")} == {
        0o600
    }


def test_schedule_takes_new_files_only_and_never_overlaps(site):
    inbox, digest, gate = site.folder / "inbox", Output(site.folder / "digest"), site.folder / "gate"

    def states():
        runs = site.post("/flow_runs/filter", deployments={"id": {"any_": [site.inbox]}})
        return [run["state_type"] for run in runs]

    def holds(texts):
        return (digest.path / "summary.json").exists() and digest.texts == texts

    write_jsonl(inbox / "a.jsonl", [f"wait {gate}"])
    site.post(f"/deployments/{site.inbox}/resume_deployment")
    try:
        wait_for(gate.exists)
        skipped = states().count("CANCELLED")
        wait_for(lambda: states().count("CANCELLED") > skipped, "a run to be skipped")
        assert states().count("RUNNING") == 1
        write_jsonl(inbox / "b.jsonl", ["arrived later"])
        Path(f"{gate}.go").touch()
        wait_for(lambda: holds([f"wait {gate}"]) or holds([f"wait {gate}", "arrived later"]))
        (inbox / "a.jsonl").unlink()
        wait_for(lambda: holds([f"wait {gate}", "arrived later"]))
    finally:
        site.post(f"/deployments/{site.inbox}/pause_deployment")
    assert gate.read_text() == "."
    assert "FAILED" not in states()


def shell_run(site, tmp_path, name):
    """A `curate run` that finds the served server by itself, and stays in its step."""
    write_jsonl(tmp_path / "in/a.jsonl", [f"wait {tmp_path}/gate"])
    arguments = ("run", site.folder / "recipes/trouble.yaml", "in", "-o", name)
    return program("curate", *arguments, log=tmp_path / "run.txt", env={"CURATOR_HOME": str(site.home)})


@pytest.mark.parametrize("ending", ["cancel", "ctrl-c", "kill"])
def test_run_from_a_shell_ends_cleanly(site, tmp_path, ending):
    with shell_run(site, tmp_path, ending) as process:
        wait_for((tmp_path / "gate").exists)
        run, processes = site.run_named(f"trouble to {ending}"), family(process.pid)
        addresses = listening([*processes, *family(site.process.pid)])
        assert len(addresses) >= 4 and {address.ip for address in addresses} == {"127.0.0.1"}
        wait_for(lambda: [task["state_type"] for task in site.tasks(run)] == ["RUNNING"] * 2)
        if ending == "cancel":
            site.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
        elif ending == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            process.kill()
        status = process.wait(PATIENCE)
    wait_for(lambda: are_gone(processes), "the workers to end")
    expected = "CRASHED" if ending == "kill" else "CANCELLED"
    assert site.outcome(run)["type"] == expected
    assert {task["state_type"] for task in site.settled_tasks(run, 2)} == {expected}
    if ending != "kill":
        assert status == 130
        assert re.fullmatch(r"Stopped\. .*\s*", (tmp_path / "run.txt").read_text())


def test_cancel_stops_a_served_run_and_the_retry_deployment_finishes_it(site, tmp_path):
    write_jsonl(tmp_path / "in/a.jsonl", [f"wait {tmp_path}/gate"])
    run = site.trigger("curate/trouble", input=tmp_path / "in", output=tmp_path / "out", overrides=["Obey.note=hello"])
    wait_for((tmp_path / "gate").exists)
    site.post(f"/flow_runs/{run}/set_state", state={"type": "CANCELLING"})
    assert site.outcome(run)["type"] == "CANCELLED"
    assert all(task["state_type"] in FINAL for task in site.settled_tasks(run, 2))

    (tmp_path / "gate.go").touch()
    assert site.outcome(site.trigger("curate-retry/failed-shards", output=tmp_path / "out"))["type"] == "COMPLETED"
    assert Output(tmp_path / "out").summary["shards"] == {"done": 1, "reused": 0, "failed": 0}
    assert "Traceback" not in site.log.read_text()


def test_recipe_named_in_an_output_folder_is_not_loaded(site, run, tmp_path):
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'loaded')!r}, 'w').close()")
    output = run("steps: []", write_jsonl(tmp_path / "a.jsonl", ["text"]))
    (tmp_path / "recipe.yaml").write_text("plugins: [own.py]\nsteps: []")
    assert json.loads((output.path / ".curator/manifest.json").read_text())["invocation"]["recipe"].endswith("yaml")
    state = site.outcome(site.trigger("curate-retry/failed-shards", output=output.path))
    assert state["type"] == "FAILED" and "is not being served" in state["message"]
    assert not (tmp_path / "loaded").exists()
