"""Inputs and outputs on a local S3 server."""

import gzip
import json

import fsspec
import pytest

from curator_core.errors import UsageError
from curator_core.flows import curate
from curator_core.io.storage import Location, refuse_credentials
from curator_core.run import lock
from curator_core.run.folder import OutputFolder, RunIsOver
from tests.flows.processes import family, free_port, listening, program, wait_for
from tests.support import Output, write_jsonl


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("s3"), free_port()
    with (
        program("moto_server", "-H", "127.0.0.1", "-p", port, log=folder / "moto.log") as process,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
            patch.delenv(name, raising=False)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_ACCESS_KEY_ID", "dummy")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "dummy")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        wait_for(lambda: listening(family(process.pid)), "the S3 server")
        store = fsspec.filesystem("s3", use_listings_cache=False)
        store.mkdir("bucket")
        yield store
        store.clear_instance_cache()


@pytest.fixture
def quick_leases(monkeypatch):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.1)
    monkeypatch.setattr(lock, "EXPIRY_SECONDS", 0.5)


def downloaded(s3, path, target):
    s3.get(path, str(target), recursive=True)
    return Output(target)


@pytest.mark.parametrize("steps", ["", ", ExactDuplicates, FuzzyDuplicates"])
def test_s3_gives_the_bytes_of_a_local_run_and_resumes(run, s3, api, scheduler, tmp_path, steps):
    texts = [" ".join(f"w{n}-{k}" for k in range(n * 10)) for n in range(12)]
    write_jsonl(tmp_path / "in/a.jsonl", texts)
    (tmp_path / "in/deep").mkdir()
    lines = [json.dumps({"text": text}) for text in [*texts[8:], "new " * 60]]
    (tmp_path / "in/deep/b é.jsonl.gz").write_bytes(gzip.compress("\n".join([*lines, "{broken"]).encode()))
    local = run(f"steps: [WordCountFilter{steps}]", tmp_path / "in")
    root = f"s3://bucket/{len(steps)}"
    s3.put(str(tmp_path / "in"), f"{root}/in", recursive=True)

    def run_remote(**options):
        return curate(tmp_path / "recipe.yaml", f"{root}/in", f"{root}/out", cluster=scheduler, **options)

    assert run_remote()["shards"] == {"done": 2, "reused": 0, "failed": 0}
    remote = downloaded(s3, f"{root}/out", tmp_path / "first")
    assert (remote.kept_bytes, remote.quarantine) == (local.kept_bytes, local.quarantine)
    assert remote.ledger.equals(local.ledger)
    if steps:
        return

    assert run_remote()["shards"] == {"done": 0, "reused": 2, "failed": 0}
    with pytest.raises(UsageError, match="made under other settings"):
        run_remote(overrides=["WordCountFilter.min_words=3"])
    # A changed file, a moved one, and a commit that was cut short after its marker.
    s3.put(str(write_jsonl(tmp_path / "in/a.jsonl", texts[:8])), f"{root}/in/a.jsonl")
    s3.mv(f"{root}/in/deep/b é.jsonl.gz", f"{root}/in/moved.jsonl.gz")
    s3.rm(f"{root}/out/kept/deep/b é.00000.jsonl")
    assert run_remote()["shards"]["done"] == 2
    again = run("steps: [WordCountFilter]", tmp_path / "in")
    assert downloaded(s3, f"{root}/out", tmp_path / "second").kept_bytes == again.kept_bytes


@pytest.mark.parametrize("store", ["local", "s3"])
def test_one_run_at_a_time_and_none_writes_after_its_end(s3, tmp_path, monkeypatch, store):
    monkeypatch.setattr(lock, "RENEW_SECONDS", 0.1)
    root = Location.of("s3://bucket/locked" if store == "s3" else tmp_path)
    first, second = OutputFolder(root, "first"), OutputFolder(root, "second")
    with lock.exclusive(first), pytest.raises(UsageError, match="Another run is writing"), lock.exclusive(second):
        pass
    with lock.exclusive(second):
        second.write_json(second.marker_location("a"), "second")
        with pytest.raises((RunIsOver, FileNotFoundError)):
            first.write_json(first.marker_location("a"), "first")
    assert first.marker_location("a").read_bytes() == b'"second"'


def test_lease_of_a_killed_run_expires_and_its_workers_are_shut_out(s3, quick_leases):
    root = Location.of("s3://bucket/abandoned")
    killed = OutputFolder(root, "killed")
    (killed.state / "leases/1").write_bytes(b"7")
    (killed.staging / "held").write_bytes(b"")
    assert killed.is_held()
    with lock.exclusive(OutputFolder(root, "next")):
        assert not killed.is_held()


def test_only_one_of_two_contenders_gets_a_lease(s3):
    lease = Location.of("s3://bucket/contended/1")
    lease.write_bytes(b"0", must_be_new=True)
    with pytest.raises(FileExistsError):
        lease.write_bytes(b"0", must_be_new=True)


def test_missing_bucket_and_input_are_refused(run, s3, tmp_path):
    with pytest.raises(UsageError, match="does not exist"):
        run("steps: []", "s3://bucket/nothing")
    with pytest.raises(UsageError, match="Can't write to s3://absent/out"):
        run("steps: []", write_jsonl(tmp_path / "a.jsonl", ["text"]), "s3://absent/out")


@pytest.mark.parametrize(
    "url",
    [
        "s3://KEY:hunter2@bucket/raw",
        "s3://KEY:hunt/er2@bucket/raw",
        "https://hunter2@127.0.0.1/a.jsonl",
        "https://127.0.0.1/a.jsonl?X-Amz-Signature=hunter2",
        "https://127.0.0.1/a.jsonl?sv=1&sig=hunter2",
    ],
)
def test_url_with_a_credential_is_refused_without_being_repeated(url):
    with pytest.raises(UsageError, match="holds a credential") as refusal:
        Location.of(url)
    assert "hunt" not in str(refusal.value)


def test_credential_is_refused_before_the_run_is_stored(run, history):
    count = history.post("/flow_runs/count")
    with pytest.raises(UsageError, match="holds a credential"):
        run("steps: []", ["s3://KEY:hunter2@bucket/raw"])
    assert history.post("/flow_runs/count") == count


def test_other_at_signs_and_colons_are_no_credentials():
    harmless = (
        "hf://datasets/a/b@main/c",
        "abfs://box@account/a",
        "http://127.0.0.1:80/a@b",
        "s3://b/12:00/a@b",
        "a:b@c",
    )
    assert refuse_credentials(*harmless) is None
