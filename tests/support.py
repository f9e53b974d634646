"""Writing inputs and reading outputs, in plain ways that share no code with the product."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq


def write_jsonl(path, records):
    """Write dicts, or strings as the text of numbered documents."""
    path.parent.mkdir(parents=True, exist_ok=True)
    records = [{"id": f"{path.stem}-{n}", "text": r} if isinstance(r, str) else r for n, r in enumerate(records)]
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def read_records(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    with pa.input_stream(str(path)) as stream:
        return [json.loads(line) for line in stream.read().split(b"\n") if line]


def files_in(folder):
    return sorted((path for path in Path(folder).rglob("*") if path.is_file()), key=str)


class Output:
    def __init__(self, path):
        self.path = Path(path)

    @property
    def summary(self):
        return json.loads((self.path / "summary.json").read_text())

    @property
    def kept(self):
        return [record for path in files_in(self.path / "kept") for record in read_records(path)]

    @property
    def texts(self):
        return [record["text"] for record in self.kept]

    @property
    def kept_bytes(self):
        return {str(path.relative_to(self.path / "kept")): path.read_bytes() for path in files_in(self.path / "kept")}

    @property
    def ledger(self):
        return pd.read_parquet(self.path / "ledger")

    @property
    def quarantine(self):
        return [record for path in files_in(self.path / "quarantine") for record in read_records(path)]

    @property
    def causes(self):
        return [failure["cause"] for failure in self.summary["failures"]]
