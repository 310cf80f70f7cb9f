"""The environment of the processes that we start."""

import os
from pathlib import Path


def child_environment() -> dict[str, str]:
    """For a process that runs this very code, on one core."""
    search = [str(Path(__file__).parents[1]), *filter(None, [os.environ.get("PYTHONPATH")])]
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1")
    # Without these, glibc hands each window's memory back and pays a page fault for every page of the next.
    memory = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
    return {**os.environ, **threads, **memory, "PYTHONPATH": os.pathsep.join(search), "PYTHONSAFEPATH": "1"}
