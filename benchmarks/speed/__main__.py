"""Time every feature beside its peer, and rewrite the table in docs/speed.md."""

import argparse
import os
import time
import traceback
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import (
    decoding,
    encoders,
    imagebind,
    locate,
    parsing,
    prompts,
    scoring,
    splits,
    training,
)
from benchmarks.speed.bench import Bench
from benchmarks.speed.sides import LEFT_OUT, reason
from benchmarks.speed.table import Table

FEATURES = {
    "imagebind": imagebind.clip_rows,
    "imagebind-prompts": prompts.rows,
    **{name: partial(encoders.rows, case) for name, case in encoders.CASES.items()},
    "hschg": partial(training.rows, training.HSCHG),
    "visa": partial(training.rows, training.VISA),
    "locate": locate.rows,
    "decoding": decoding.rows,
    "parsing": parsing.rows,
    "splits": splits.rows,
    "scoring": scoring.rows,
}
CPU_ONLY = ("decoding", "parsing", "splits", "scoring")
LAST_START_ON_GPU_SECONDS = 8.5 * 60  # so that the run ends within ten minutes
PAGE = Path(__file__).resolve().parents[2] / "docs" / "speed.md"


def run(bench, table, only):
    """Returns the features that failed. One failure does not cost an unattended run the others."""
    started, failed = time.perf_counter(), []
    for name in only or FEATURES:
        begun = time.perf_counter()
        is_hurried = bench.is_gpu and not only
        if is_hurried and (name in CPU_ONLY or begun - started > LAST_START_ON_GPU_SECONDS):
            why = "it does not use the GPU" if name in CPU_ONLY else "the time was up"
            table.replace(name, [f"Left out, as {why}; `--only {name}` runs it."])
            continue
        lines = []
        try:
            for line in FEATURES[name](bench):
                lines.append(line)
                table.replace(name, lines)
        except LEFT_OUT as error:
            table.replace(name, [*lines, f"{'The rest is left' if lines else 'Left'} out: {reason(error)}."])
        except Exception as error:
            traceback.print_exc()
            table.replace(name, [*lines, f"Failed, with {type(error).__name__}."])
            failed.append(name)
        print(f"{table.text([name])}\n{name} took {time.perf_counter() - begun:.0f} s.\n", flush=True)
    return failed


def main():
    parser = argparse.ArgumentParser("python -m benchmarks.speed", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=FEATURES, metavar="FEATURE", help=", ".join(FEATURES))
    parser.add_argument("--videos", type=Path, metavar="FOLDER", help="MP4 clips of ten seconds, with sound")
    parser.add_argument("--scratch", type=Path, metavar="DIR", help="keeps generated weights and videos")
    parser.add_argument("--out", type=Path, metavar="FILE", help="in place of docs/speed.md")
    parser.add_argument("--tiny", action="store_true", help="tiny models and inputs, to try the benchmark")
    given = parser.parse_args()
    if given.tiny and not given.out:
        parser.error("--tiny measures nothing worth keeping; give --out FILE")
    if given.videos and not given.videos.is_dir():
        parser.error(f"{given.videos} is not a folder")
    data = Path(folder).resolve() if (folder := os.environ.get("MOMENTGRAPH_TEST_DATA")) else None
    with TemporaryDirectory() as temporary:
        bench = Bench((given.scratch or Path(temporary)).resolve(), given.tiny, given.videos, data)
        bench.set_environment()
        if failed := run(bench, Table(given.out or PAGE, bench.caption, FEATURES), given.only):
            raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
