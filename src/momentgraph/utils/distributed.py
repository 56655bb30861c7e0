"""Distributing work over several devices or machines, on Dask. docs/scale.md describes the setting."""

import logging
import os
import pickle
import re
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, chdir, contextmanager
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from momentgraph.utils.errors import InputError

Job = TypeVar("Job")
Result = TypeVar("Result")

SETTING = "MOMENTGRAPH_CLUSTER"
DEVICE = re.compile(r"cpu|cuda:\d+")
JOBS_IN_FLIGHT = 1024  # enough for hundreds of workers, and a bound on the scheduler's memory
CONNECT_SECONDS = 10
ONE_AT_A_TIME = threading.Lock()  # a worker has one device, however many threads it was started with


class Pool:
    """Workers that see the same files as this process. Dask runs a dead worker's jobs again elsewhere."""

    def __init__(self, client: Any) -> None:
        self.client = client

    @property
    def size(self) -> int:
        """The number of workers, or 1, since a batch system may not have started any worker yet."""
        return max(1, len(self.client.nthreads()))

    def map(self, work: Callable[[Job], Result], jobs: Iterable[Job]) -> Iterator[tuple[Job, Result]]:
        """Each job with its result, as they finish. They run in this process's working folder."""
        from distributed import KilledWorker, as_completed

        waiting, running, finished = iter(jobs), {}, as_completed(loop=self.client.loop)

        def submit(count: int) -> None:
            for job in islice(waiting, count):
                future = self.client.submit(_run, Path.cwd(), pickle.dumps((work, job)), pure=False)
                running[future] = job
                finished.add(future)

        submit(JOBS_IN_FLIGHT)
        for future in finished:
            job = running.pop(future)
            try:
                yield job, future.result()
            except KilledWorker:
                raise InputError(f"every worker died that took up {job}; see the workers' logs") from None
            submit(1)


def _run(folder: Path, task: bytes) -> Any:
    if not folder.is_dir():
        raise InputError(f"a worker does not see {folder}; the cluster needs a shared file system")
    with ONE_AT_A_TIME, chdir(folder):
        work, job = pickle.loads(task)  # only here, where a plug-in in that folder can be found
        return work(job)


@contextmanager
def open_pool() -> Iterator[Pool | None]:
    """The workers that the setting names, or None without it."""
    if not (setting := os.environ.get(SETTING, "").strip()):
        yield None
        return
    from distributed import Client

    with ExitStack() as stack:
        cluster = setting if "://" in setting else stack.enter_context(_local_cluster(_devices(setting)))
        try:
            client = stack.enter_context(Client(cluster, timeout=CONNECT_SECONDS, set_as_default=False))
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{SETTING} is {setting!r}, where no Dask scheduler answers ({error})") from None
        if not client.nthreads():
            print(f"Waiting for the first worker of {setting}.", file=sys.stderr)
        yield Pool(client)


def _devices(setting: str) -> list[str]:
    if setting == "gpus":
        import torch

        if not (count := torch.cuda.device_count()):
            raise InputError(f"{SETTING} is 'gpus', but this machine has no CUDA device")
        return [f"cuda:{number}" for number in range(count)]
    devices = [device.strip() for device in setting.split(",")]
    if not all(map(DEVICE.fullmatch, devices)):
        raise InputError(
            f"{SETTING} is {setting!r}; it must be 'gpus', devices such as 'cuda:0,cuda:2' or 'cpu,cpu', "
            "or a scheduler's address such as 'tcp://10.0.0.5:8786'"
        )
    return devices


@contextmanager
def _local_cluster(devices: list[str]) -> Iterator[Any]:
    """Start a process for each device. Throwaway certificates keep the machine's other users out."""
    import dask
    from dask.system import CPU_COUNT
    from distributed import Nanny, Scheduler, Security, SpecCluster

    threads = str(max(1, CPU_COUNT // len(devices)))
    variables = dict.fromkeys(("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"), threads)
    # Dask's own presets would give each worker one thread, and a malloc that returns every freed tensor.
    settings = {
        "distributed.nanny.pre-spawn-environ": variables,
        "distributed.scheduler.http.routes": [],
        "distributed.worker.http.routes": [],
        "distributed.worker.profile.enabled": False,
    }
    security = Security.temporary()
    private = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "protocol": "tls",
        "security": security,
    }
    worker = private | {"nthreads": 1, "memory_limit": 0, "silence_logs": logging.ERROR}
    with TemporaryDirectory() as scratch, dask.config.set(settings):
        worker["local_directory"] = scratch
        workers = {
            number: {"cls": Nanny, "options": worker | {"env": {"MOMENTGRAPH_DEVICE": device}}}
            for number, device in enumerate(devices)
        }
        scheduler = {"cls": Scheduler, "options": private | {"dashboard": False}}
        with SpecCluster(workers, scheduler, security=security, silence_logs=logging.ERROR) as cluster:
            yield cluster
