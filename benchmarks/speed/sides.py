"""Running each side of a comparison in a process of its own, so that each has its own peak memory."""

import os
import re
import resource
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing import get_context
from pkgutil import resolve_name

GB_PER_RSS_UNIT = 1e-9 if sys.platform == "darwin" else 1024e-9
ENTRY_POINT = "from momentgraph.cli.main import main; main()"  # the `momentgraph` script, installed or not


class Unavailable(Exception):
    """Something that this machine lacks."""


LEFT_OUT = (Unavailable, ModuleNotFoundError)


def reason(error):
    return f"`{error.name}` is not installed" if isinstance(error, ModuleNotFoundError) else str(error)


@dataclass(frozen=True)
class Timing:
    seconds: float
    peak_gb: float
    result: object = None
    gpu_peak_gb: float = 0
    is_scaled: bool = False

    def __add__(self, later):
        return Timing(self.seconds + later.seconds, max(self.peak_gb, later.peak_gb))


def _pool():
    """A child's peak memory starts from its parent's, so the parent is a server that imports nothing."""
    return ProcessPoolExecutor(1, get_context("forkserver"))


def elsewhere(function, *arguments):
    with _pool() as pool:
        return pool.submit(function, *arguments).result()


def _load(load, arguments):
    global _work
    _work = (resolve_name(load) if isinstance(load, str) else load)(*arguments)


def _time(arguments):
    started = time.perf_counter()
    result = _work(*arguments)
    seconds = time.perf_counter() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * GB_PER_RSS_UNIT
    gpu_peak = torch.cuda.max_memory_allocated() / 1e9 if (torch := sys.modules.get("torch")) else 0
    return Timing(seconds, peak, result() if callable(result) else result, gpu_peak)


class Side:
    """A process that calls `load(...)` once, and then times the function which that returned.

    `load` may be a `module:name`, which the caller then need not import. A result that is itself a function
    is called after the clock has stopped.
    """

    def __init__(self, load, *arguments, warm_up=None):
        started, self._pool = time.perf_counter(), _pool()
        self._pool.submit(_load, load, arguments).result()
        self.start_seconds = time.perf_counter() - started
        if warm_up is not None:
            self(*warm_up)

    def __call__(self, *arguments):
        return self._pool.submit(_time, arguments).result()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._pool.shutdown()


class Peer(Side):
    """A side that may be missing. Its timings are then None, and its `notes` say why."""

    def __init__(self, name, load, *arguments, warm_up=None):
        self.name, self.notes = name, []
        try:
            super().__init__(load, *arguments, warm_up=warm_up)
        except LEFT_OUT as error:
            self.notes = [f"The peer, {name}, is left out: {reason(error)}."]
        except (ImportError, OSError) as error:  # such as a library that was built for another PyTorch
            self.notes = [f"The peer, {name}, is left out: it does not load ({type(error).__name__})."]
            print(f"{name}: {error}", file=sys.stderr)

    def __call__(self, *arguments):
        return None if self.notes else super().__call__(*arguments)

    def as_script(self, timing):
        """With the start of its process, its imports and its loading."""
        return timing and replace(timing, seconds=self.start_seconds + timing.seconds)


def scaled(timing, factor):
    """For a peer that ran on one part in `factor` of the input."""
    return timing and replace(timing, seconds=timing.seconds * factor, is_scaled=factor != 1)


def command(folder, *arguments):
    """`momentgraph ARGUMENTS...`, from its start to its exit."""
    return elsewhere(_command, folder, arguments)


def _command(folder, arguments):
    line, started = [sys.executable, "-c", ENTRY_POINT, *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(line, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        output = process.stdout.read().decode()
        _, status, usage = os.wait4(process.pid, 0)
    if status and (missing := re.search(r"ModuleNotFoundError: No module named '(\w+)", output)):
        raise ModuleNotFoundError(missing[0], name=missing[1])
    if status:
        raise RuntimeError(f"momentgraph {' '.join(line[3:])} failed:\n{output}")
    return Timing(time.perf_counter() - started, usage.ru_maxrss * GB_PER_RSS_UNIT)
