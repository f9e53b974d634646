"""Imported once by the process that local workers are forked from, so that none of them pays for it."""

import gc

import distributed.nanny  # noqa: F401
import prefect.task_engine  # noqa: F401
import prefect_dask  # noqa: F401

import curator_core.tasks.rehearsal  # noqa: F401
from curator_core.data.batch import Batch
from curator_core.data.texts import Texts
from curator_core.io.json_output import json_lines
from curator_core.io.json_records import JsonRecords
from curator_core.recipe.registry import built_in_steps

built_in_steps()
# Numba sets itself up, and loads the kernels that nearly every run needs.
_batch = Batch(JsonRecords(Texts.of(['{"text": ""}']), "text"))
_batch.set("text", Texts.of(["new"]))
json_lines(_batch)
gc.freeze()
# Each short document is a few objects, none of them in a cycle.
gc.set_threshold(100_000)
