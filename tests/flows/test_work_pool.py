"""deployments/prefect.yaml against a real process work pool."""

from pathlib import Path

from prefect.workers.process import ProcessWorker

from tests.flows.processes import PATIENCE, program
from tests.support import Output, write_jsonl

PREFECT_YAML = Path(__file__).parents[2] / "deployments/prefect.yaml"


def test_worker_runs_a_deployment(history, tmp_path):
    def prefect(*arguments, **env):
        with program("prefect", *arguments, log=tmp_path / "log.txt", env=history.env | env) as process:
            assert process.wait(PATIENCE) == 0, (tmp_path / "log.txt").read_text()

    write_jsonl(tmp_path / "in/a.jsonl", ["one two three", "one"])
    (tmp_path / "main.yaml").write_text("steps: [WordCountFilter: {min_words: 2}]")
    # `prefect work-pool create` would have the server look up pool types on the internet.
    template = ProcessWorker.get_default_base_job_template()
    history.post("/work_pools/", name="curator", type="process", base_job_template=template)
    prefect("--no-prompt", "deploy", "--all", "--prefect-file", PREFECT_YAML)
    assert history.get("/deployments/name/curate-retry/failed-shards")["work_pool_name"] == "curator"
    run = history.trigger("curate/main", input=tmp_path / "in", output=tmp_path / "out")
    prefect("worker", "start", "--pool", "curator", "--run-once", CURATOR_RECIPES=str(tmp_path))
    assert history.state(run)["type"] == "COMPLETED", (tmp_path / "log.txt").read_text()
    assert Output(tmp_path / "out").texts == ["one two three"]
