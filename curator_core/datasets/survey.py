"""One pass over a dataset's files. Dask must know every field and its type before it computes anything."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import dask
import pandas as pd
import pyarrow as pa

from curator_core.data.records import TableRecords
from curator_core.errors import InputError
from curator_core.io import formats, json_values
from curator_core.io.json_records import JsonRecords
from curator_core.io.reading import Request
from curator_core.io.tables import without_views


class Group:
    """The spans of one partition. Dask would search a plain list of them for tasks."""

    def __init__(self, requests: list[Request]) -> None:
        self.requests = requests
        self._token = uuid4().hex

    def __dask_tokenize__(self) -> str:
        # The same paths may hold other content than when they were last read.
        return self._token


@dataclass
class Survey:
    kinds: dict[str, json_values.Kinds] = field(default_factory=dict)
    schemas: list[pa.Schema] = field(default_factory=list)
    rows: int = 0
    unreadable: list[tuple[str, int, str, bytes]] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)

    def add_kinds(self, kinds: dict[str, json_values.Kinds], rows: int) -> None:
        if rows:
            lacking = json_values.IRREGULAR
            for name in {**self.kinds, **kinds}:
                before = self.kinds.get(name, lacking if self.rows else frozenset())
                self.kinds[name] = before | kinds.get(name, lacking)
            self.rows += rows

    def uniform_fields(self) -> set[str]:
        typed = (name for name, kinds in self.kinds.items() if json_values.dtype_for(kinds) is not object)
        return {name for name in typed if "null" not in self.kinds[name]}

    def dtypes(self) -> dict[str, Any]:
        if not self.schemas:
            return {name: json_values.dtype_for(kinds) for name, kinds in self.kinds.items()}
        try:
            schema = pa.unify_schemas(self.schemas, promote_options="permissive")
        except pa.ArrowException as error:
            raise InputError(f"The files' schemas don't fit in one frame: {error}") from error
        return {column.name: pd.ArrowDtype(without_views(column).type) for column in schema}


def survey_groups(groups: list[Group]) -> Survey:
    whole = Survey()
    for part in dask.compute(*map(dask.delayed(_survey, traverse=False), groups)):
        whole.add_kinds(part.kinds, part.rows)
        whole.schemas += part.schemas
        whole.unreadable += part.unreadable
        whole.skipped += part.skipped
    return whole


def _survey(group: Group) -> Survey:
    survey = Survey()
    for request in group.requests:
        for batch in formats.read(request):
            survey.unreadable += [(request.name, bad.number, bad.cause, bad.raw) for bad in batch.unreadable]
            survey.skipped.update({str(rejection.rule): len(rejection.rows) for rejection in batch.trail.rejections})
            if isinstance(batch.records, JsonRecords):
                survey.add_kinds(batch.records.kinds(), len(batch))
            elif isinstance(batch.records, TableRecords) and batch.records.table.schema not in survey.schemas:
                survey.schemas.append(batch.records.table.schema)
    return survey
