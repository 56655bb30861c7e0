"""What training and extraction cost beside other jobs, with our thread settings and with OpenMP's own.

python -m benchmarks.busy
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager

JOBS = ("training", "extraction")
SETTINGS = {"ours": {}, "OpenMP's own": {"GOMP_SPINCOUNT": "300000", "OPENBLAS_THREAD_TIMEOUT": "28"}}
BUSY_PER_CORE = 2


def prepared(job):
    """A function that does about two seconds of the job."""
    from momentgraph.extractors.catalogue import XClipSettings
    from momentgraph.extractors.common.encoder import Encoder
    from momentgraph.pipeline.plan import find_model
    from support.examples import queries, raw_rows, trained

    if job == "training":
        settings, examples = find_model("visa", {"visa": {"width": 128, "epochs": 1}}), queries([30] * 320)
        return lambda: trained(settings, examples)
    encoder = Encoder(XClipSettings(), "visual")
    rows = [encoder.tower.prepare(row) for row in raw_rows(encoder.tower, 64)]
    return lambda: encoder(rows)


@contextmanager
def busy_cores():
    spinners = [
        subprocess.Popen([sys.executable, "-c", "while True: pass"])
        for _ in range(BUSY_PER_CORE * os.cpu_count())
    ]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()


def timed(work):
    started = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - started[0], time.process_time() - started[1]


def measure(job):
    work = prepared(job)
    clock, idle = min(timed(work) for _ in range(4))
    with busy_cores():
        _, busy = timed(work)
    print(f"{clock:.2f} | {idle:.2f} | {busy:.2f} | {busy / idle:.2f} |")


def main():
    print("| Job | Threads | Idle, s | Idle, CPU s | Busy, CPU s | Ratio |\n|---|---|--:|--:|--:|--:|")
    for job in JOBS:
        for name, settings in SETTINGS.items():
            print(f"| {job} | {name} |", end=" ", flush=True)
            subprocess.run([sys.executable, "-m", __spec__.name, job], env=os.environ | settings, check=True)


if __name__ == "__main__":
    measure(sys.argv[1]) if sys.argv[1:] else main()
