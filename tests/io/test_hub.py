"""hf:// paths, against a small stand-in for the Hub's HTTP interface."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from huggingface_hub import HfFileSystem, constants

from curator_core.datasets import DocumentDataset
from curator_core.errors import UsageError

ROOT = "hf://datasets/someone/corpus"
API, DOWNLOAD = "/api/datasets/someone/corpus", "/datasets/someone/corpus/resolve/main/"


class Hub(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        path, files = unquote(url.path), self.server.files
        if path in (API, f"{API}/revision/main"):
            self.reply({"id": "someone/corpus"})
        elif path.startswith(f"{API}/tree/main"):
            folder = path.removeprefix(f"{API}/tree/main").strip("/")
            below = [
                entry for entry in self.entries() if f"/{entry['path']}".startswith(f"/{folder}/".replace("//", "/"))
            ]
            is_recursive = "recursive=true" in url.query.lower()
            below = [entry for entry in below if is_recursive or entry["path"].rpartition("/")[0] == folder]
            self.reply(*[below] if below else [{}, 404, "EntryNotFound"])
        elif path.removeprefix(DOWNLOAD) in files:
            first, last = self.headers["Range"].removeprefix("bytes=").split("-")
            self.reply(files[path.removeprefix(DOWNLOAD)][int(first) : int(last) + 1], 206)
        elif "broken" in path:
            self.reply({}, 400)
        else:
            self.reply({}, 404, "RepoNotFound")

    def do_POST(self):
        asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())["paths"]
        self.reply([entry for entry in self.entries() if entry["path"] in asked])

    def entries(self):
        yield {"type": "directory", "path": "data", "oid": "0", "size": 0}
        for path, content in self.server.files.items():
            yield {"type": "file", "path": path, "oid": hashlib.sha1(content).hexdigest(), "size": len(content)}

    def reply(self, body, status=200, error=None):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if error:
            self.send_header("X-Error-Code", error)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def loopback_only(host, *args, resolve=socket.getaddrinfo, **kwargs):
    assert host in ("127.0.0.1", b"127.0.0.1", "localhost"), f"The test tried to reach {host}."
    return resolve(host, *args, **kwargs)


@pytest.fixture
def files(monkeypatch):
    parquet = pa.BufferOutputStream()
    pq.write_table(pa.table({"text": ["one", "two"]}), parquet)
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        server.files = {
            ".gitattributes": b"*.parquet filter=lfs",
            "README.md": b"# A data set",
            "dataset_infos.json": b'{\n "default": {}}',
            "data/a.parquet": parquet.getvalue().to_pybytes(),
            "data/b.jsonl": b'{"text": "three"}\n',
        }
        endpoint = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, endpoint)
        monkeypatch.setattr(constants, "ENDPOINT", endpoint)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(socket, "getaddrinfo", loopback_only)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server.files
        server.shutdown()
        HfFileSystem.clear_instance_cache()


def test_a_data_set_is_read_and_only_a_changed_file_is_redone(run, files):
    output = run([], ROOT)
    assert output.texts == ["one", "two", "three"]
    files["data/b.jsonl"] += b'{"text": "four"}\n'
    output = run([], ROOT, output.path)
    assert (output.texts[2:], output.summary["shards"]) == (["three", "four"], {"done": 1, "reused": 1, "failed": 0})


@pytest.mark.parametrize("path", [f"{ROOT}/data/a.parquet", f"{ROOT}@main/data/*.parquet", f"{ROOT}/**/*.parquet"])
def test_the_library_takes_files_globs_and_revisions(files, path):
    assert DocumentDataset.read_parquet(path).to_pandas()["text"].tolist() == ["one", "two"]


@pytest.mark.parametrize(
    "path", [f"{ROOT}/data/c.jsonl", "hf://datasets/someone/other", "hf://datasets/someone/broken"]
)
def test_what_the_hub_does_not_give_is_refused_by_name(files, path):
    with pytest.raises(UsageError, match=path):
        DocumentDataset.read_json(path)
