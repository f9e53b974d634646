"""The process that local workers are forked from. It can do its importing while the driver does its own."""

import multiprocessing
import os
from multiprocessing import forkserver
from unittest.mock import patch

_WORKER_ENVIRONMENT = {
    # Each worker is one core's worth of work.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc would give each batch's buffers back to the system, and pay for fresh pages with the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_ARENA_MAX": "1",
    "DO_NOT_TRACK": "1",
}


def start_forkserver() -> None:
    multiprocessing.set_forkserver_preload(["curator_core.tasks.preload"])
    with patch.dict(os.environ, {**_WORKER_ENVIRONMENT, **os.environ}):
        forkserver.ensure_running()
