"""Imported once by the process that local workers are forked from, so that none of them pays for it."""

import gc

import distributed.nanny  # noqa: F401
import prefect.task_engine  # noqa: F401
import prefect_dask  # noqa: F401

import curator_core.tasks.rehearsal  # noqa: F401
from curator_core.data.texts import Texts
from curator_core.recipe.registry import built_in_steps

built_in_steps()
_ = Texts.of(["Numba sets itself up on the first call of any kernel."]).len_chars
gc.freeze()
# Each short document is a few objects, none of them in a cycle.
gc.set_threshold(100_000)
