"""`dvc repro` on many small generated clips: each stage's time and peak memory, then reruns.

python -m benchmarks.scale [--clips 2500 25000]
"""

import argparse
import re
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.cheap_workspace import CheapWorkspace
from momentgraph.report.markup import markdown_rows

WIDTH = 1024  # as ImageBind's


def repro(workspace):
    """Seconds and peak MB of each kind of stage. DVC's own time between stages counts for the one before."""
    seconds, peaks, lines = defaultdict(float), defaultdict(float), []
    stage, started, process = "stamp", time.perf_counter(), workspace.start("dvc", "repro")

    def watch():
        while process.poll() is None:
            with suppress(psutil.Error):
                for child in psutil.Process(process.pid).children(recursive=True):
                    peaks[stage] = max(peaks[stage], child.memory_info().rss / 1e6)
            time.sleep(0.1)

    threading.Thread(target=watch, daemon=True).start()
    for line in process.stdout:
        lines.append(line)
        seconds[stage], started = seconds[stage] + time.perf_counter() - started, time.perf_counter()
        stage = match[1] if (match := re.match(r"Running stage '([a-z]+)", line)) else stage
    if process.wait():
        raise SystemExit("".join(lines))
    return seconds, peaks


def measure(folder, clips):
    workspace = CheapWorkspace(folder, clips, {"training-free": {}}, WIDTH)
    seconds, peaks = repro(workspace)
    figures = {f"{stage}, s (MB)": f"{seconds[stage]:.1f} ({peaks[stage]:.0f})" for stage in seconds}
    figures["First `dvc repro`, s"] = f"{sum(seconds.values()):.0f}"
    figures["Files in the store"] = str(
        sum(p.is_file() for p in (workspace.folder / "data/features").rglob("*"))
    )
    figures["Unchanged, s"] = f"{sum(repro(workspace)[0].values()):.1f}"
    workspace.add(10)
    seconds, _ = repro(workspace)
    figures["Ten more clips, s"] = f"{sum(seconds.values()):.0f}"
    figures["of which `extract`"] = f"{seconds['extract']:.0f}"
    return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--clips", nargs="+", type=int, default=[2500, 25_000])
    columns = {}
    for clips in parser.parse_args().clips:
        with TemporaryDirectory() as folder:
            columns[f"{clips:,} clips"] = measure(Path(folder), clips)
    rows = [[name, *(column[name] for column in columns.values())] for name in next(iter(columns.values()))]
    print(markdown_rows(["", *columns], rows, 1))


if __name__ == "__main__":
    main()
