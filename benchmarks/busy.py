"""What training and extraction cost beside other jobs, with our thread settings and with OpenMP's own.

python -m benchmarks.busy
"""

import os
import subprocess
import sys
import time
from contextlib import contextmanager, nullcontext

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


def measure(job, is_crowded):
    """Seconds by the clock and of CPU. A job that starts alone also meets other processes later."""
    work = prepared(job)
    figures = min(timed(work) for _ in range(1 if is_crowded else 4))
    with nullcontext() if is_crowded else busy_cores():
        print(*figures, timed(work)[1])


def in_new_process(job, settings, *flags):
    command = [sys.executable, "-m", __spec__.name, job, *flags]
    return map(float, subprocess.check_output(command, env=os.environ | settings).split())


def main():
    print("| Job | Threads | Idle, s | Idle, CPU s | Started among others | Others start later |")
    print("|---|---|--:|--:|--:|--:|")
    for job in JOBS:
        for name, settings in SETTINGS.items():
            clock, idle, later = in_new_process(job, settings)
            with busy_cores():
                *_, among = in_new_process(job, settings, "crowded")
            print(f"| {job} | {name} | {clock:.2f} | {idle:.2f} | {among / idle:.2f} | {later / idle:.2f} |")


if __name__ == "__main__":
    measure(sys.argv[1], "crowded" in sys.argv) if sys.argv[1:] else main()
