"""Thread settings that suit a shared machine. They act only if set before NumPy and PyTorch load."""

import math
import os
from contextlib import suppress
from pathlib import Path

CGROUPS, OWN_CGROUP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# An idle thread spins before it sleeps, by default for milliseconds. Beside other jobs, that takes the core
# from the very thread that it waits for. These spins only bridge the gap between two operations.
SHORT_SPINS = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "0", "OPENBLAS_THREAD_TIMEOUT": "16"}
CROWDED_SPINS = {"GOMP_SPINCOUNT": "300"}  # where the other thread is seldom running at all
LOAD = Path("/proc/loadavg")


def share_the_cpu() -> None:
    """Shorten idle threads' spinning, and keep to the job's CPU allowance. The user's own settings stand."""
    spins = SHORT_SPINS | (CROWDED_SPINS if is_crowded() else {})
    defaults = {} if "OMP_WAIT_POLICY" in os.environ else spins
    if (allowance := cpu_allowance()) < (os.cpu_count() or 1):
        defaults["OMP_NUM_THREADS"] = str(max(1, math.floor(allowance)))
    for name, value in defaults.items():
        os.environ.setdefault(name, value)


def is_crowded() -> bool:
    """Whether other threads want every CPU just now. The load average would count our own last stage."""
    with suppress(OSError):
        running = int(LOAD.read_text().split()[3].partition("/")[0])
        return running > (os.cpu_count() or 1)
    return False


def cpu_allowance() -> float:
    """How many CPUs this process may use, by its affinity, its Slurm job and its control groups' quotas."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else math.inf]
    with suppress(KeyError, ValueError):
        limits.append(int(os.environ["SLURM_CPUS_PER_TASK"]))
    with suppress(OSError):
        own = Path(OWN_CGROUP.read_text().rpartition(":")[2].strip().lstrip("/"))
        quotas = [[CGROUPS / group / "cpu.max"] for group in (own, *own.parents)]
        for files in (*quotas, [CGROUPS / f"cpu/cpu.cfs_{name}_us" for name in ("quota", "period")]):
            with suppress(OSError, ValueError):  # without a quota the file is absent, or says "max" or -1
                quota, period = map(int, " ".join(file.read_text() for file in files).split())
                limits += [quota / period] * (quota > 0)
    return min(limits)
