"""How many processors this process may use."""

import os


def usable_cpus() -> int:
    """Respects the affinity that taskset, Slurm or a container sets, where the system has one."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
