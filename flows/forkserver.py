"""The process that local workers are forked from. It can do its importing while the driver does its own."""

import multiprocessing
import os
import signal
from multiprocessing import forkserver, resource_tracker

from curator_core.flows.server import without_proxy

WORKER_ENVIRONMENT = {
    # Each worker is one core's worth of work.
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MKL_NUM_THREADS": "1",
    # glibc would give each batch's buffers back to the system, and pay for fresh pages with the next.
    "MALLOC_MMAP_THRESHOLD_": str(32 << 20),
    "MALLOC_TRIM_THRESHOLD_": str(1 << 30),
    "MALLOC_ARENA_MAX": "1",
    "DO_NOT_TRACK": "1",
    # Python would put the working folder first on its path, and import whatever lies there.
    "PYTHONSAFEPATH": "1",
}


def start_forkserver() -> None:
    multiprocessing.set_forkserver_preload(["curator_core.flows.flow", "curator_core.tasks.preload"])
    changes = {name: value for name, value in WORKER_ENVIRONMENT.items() if name not in os.environ}
    changes["no_proxy"] = without_proxy()
    before = {name: os.environ[name] for name in changes if name in os.environ}
    os.environ.update(changes)
    resource_tracker.ensure_running()
    # Ctrl-C goes to the whole process group. Workers inherit this mask, and leave it to the driver to stop them.
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for name in changes:
            del os.environ[name]
        os.environ.update(before)
