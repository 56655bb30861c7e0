"""How quickly each limit is refused, and how reading grows with its input. Linux only.

python -m benchmarks.limits [refusals] [growth]
"""

import json
import re
import subprocess
import sys
import time
import zipfile
from concurrent.futures import ProcessPoolExecutor
from contextlib import chdir
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import h5py
import numpy as np

from benchmarks.oversized import TABLE, cases, text
from momentgraph.datasets.annotations import read_queries
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.features.importing import import_features
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.settings import ParserSettings
from momentgraph.language.vectors import read_glove
from momentgraph.utils.errors import InputError
from support.oversized import sheet_row, workbook_of

MOST_SECONDS, MOST_BYTES = 2, 2 * 10**9
# A child starts with its parent's peak memory, so a small process stands between.
CAPPED = f"""
import json, resource, subprocess, sys
resource.setrlimit(resource.RLIMIT_AS, ({MOST_BYTES}, {MOST_BYTES}))
done = subprocess.run(sys.argv[1:], capture_output=True, text=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(json.dumps([done.returncode, done.stdout + done.stderr, used.ru_utime + used.ru_stime, used.ru_maxrss]))
"""
SENTENCE = "a person opens the door and walks out "


def refusals() -> bool:
    print("| Over the limit | CPU, s | Wall, s | Peak, MB | |\n|---|--:|--:|--:|---|")
    verdicts = []
    for name, arguments, message in cases():
        command = [sys.executable, "-c", CAPPED, Path(sys.executable).with_name("momentgraph"), *arguments]
        started = time.perf_counter()
        code, said, seconds, kilobytes = json.loads(subprocess.check_output(list(map(str, command))))
        is_named = code == 1 and message in said and "Traceback" not in said
        verdicts.append("ok" if is_named and seconds < MOST_SECONDS else "slow" if is_named else said[-300:])
        wall = time.perf_counter() - started
        print(
            f"| {name} | {seconds:.2f} | {wall:.2f} | {kilobytes / 1000:.0f} | {verdicts[-1]} |", flush=True
        )
    return set(verdicts) == {"ok"}


def table(rows: int) -> Path:
    return text("a.csv", TABLE + "".join(f"v{n // 4},0,{n % 9 + 1},{SENTENCE}{n}\n" for n in range(rows)))


def captions(rows: int) -> Path:
    video = {"duration": 9, "sentences": [SENTENCE + n for n in "abcd"], "timestamps": [[0, 1]] * 4}
    return text("a.json", json.dumps({f"v{n}": video for n in range(rows // 4)}))


def workbook(rows: int) -> Path:
    return workbook_of(Path("a.xlsx"), "".join(sheet_row(n + 2, [n, 0, 1, SENTENCE]) for n in range(rows)))


def glove(words: int) -> Path:
    with zipfile.ZipFile("a.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        numbers = [" ".join(map("{:.5f}".format, row)) for row in np.random.default_rng(0).random((99, 50))]
        archive.writestr("glove.txt", "".join(f"w{n} {numbers[n % 99]}\n" for n in range(words)))
    return Path("a.zip")


def hdf5(videos: int) -> tuple[Path, dict[str, float]]:
    with h5py.File("a.h5", "w") as file:
        for number in range(videos):
            file[f"v{number}/c3d_features"] = np.ones((100, 500), np.float32)
    return Path("a.h5"), {f"v{number}": 50.0 for number in range(videos)}


def detections(seconds: int) -> tuple[Path, dict[str, float]]:
    rows = "".join(f"v,{n / 3:.2f},{n / 3:.2f},c{n % 80},0.5\n" for n in range(3 * seconds))
    return text("found.csv", f"video,start,end,label,score\n{rows}"), {"v": float(seconds)}


def annotations(path: Path) -> None:
    read_queries([path])


def refused(path: Path) -> None:
    try:
        read_queries([path])
    except InputError:
        return
    raise AssertionError(f"{path} was accepted")


def imported(given: tuple[Path, dict[str, float]]) -> None:
    role = "objects" if given[0].suffix == ".csv" else "visual"
    import_features(ImportedSettings(path=given[0], trained_on=("none",)), role, given[1], Path(role))


def vectors(path: Path) -> None:
    read_glove(path, ["w0"])


def parsed(characters: int) -> None:
    parse_sentences([f"{n} {SENTENCE * 60}"[:characters] for n in range(100)], ParserSettings())


# Each input's usual size, how to make it, and how to read it.
INPUTS = {
    "CSV, rows": (100_000, table, annotations),
    "JSON, rows": (72_000, captions, annotations),
    "Charades text, rows": (16_000, lambda n: text("a.txt", f"v 0 1##{SENTENCE}\n" * n), annotations),
    "xlsx, rows": (5_000, workbook, annotations),
    "one query, spans": (
        5_000,
        lambda n: text("a.csv", TABLE + "".join(f"v,-1,{i + 1},hop\n" for i in range(n))),
        annotations,
    ),
    "sentence, characters": (200, int, parsed),
    "GloVe, words": (40_000, glove, vectors),
    "HDF5, videos": (200, hdf5, imported),
    "detections, seconds": (3_600, detections, imported),
    # These would make a careless pattern or loop quadratic.
    "header, brackets": (10_000, lambda n: text("a.csv", "(" * n), refused),
    "header, columns": (10_000, lambda n: text("a.csv", f"{',' * n}{TABLE}" + "x\n" * n), refused),
    "time, digits": (10_000, lambda n: text("a.csv", f"{TABLE}v,0,{'1' * n}x,hop"), refused),
    "sentence, accents": (5_000, lambda n: text("a.csv", f"{TABLE}v,0,1,a" + "\u0301\u0316" * n), refused),
    "Charades line, spaces": (50_000, lambda n: text("a.txt", f"v{' ' * n}1"), refused),
}


def measure(name: str, given: object) -> tuple[float, float]:
    """CPU seconds, and the megabytes that the peak lies above the start."""

    def megabytes(key: str) -> float:
        return int(re.findall(rf"{key}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1000

    if (read := INPUTS[name][2]) is parsed:
        parsed(30)  # loads spaCy
    held, started = megabytes("VmRSS"), time.process_time()
    read(given)
    return time.process_time() - started, megabytes("VmHWM") - held


def growth() -> bool:
    print("\n| Input | Usual size | CPU, s | x 10 | Memory, MB | x 10 |\n|---|--:|--:|--:|--:|--:|")
    is_linear = True
    for name, (usual, make, _) in INPUTS.items():
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
            small, large = (pool.submit(measure, name, make(size)).result() for size in (usual, 10 * usual))
        print(
            f"| {name} | {usual:,} | {small[0]:.2f} | {large[0]:.2f} | {small[1]:.0f} | {large[1]:.0f} |",
            flush=True,
        )
        # A quadratic step would show a hundredfold.
        is_linear &= large[0] < 20 * small[0] + 0.1 and large[1] < 20 * small[1] + 50
    return is_linear


if __name__ == "__main__":
    with TemporaryDirectory() as scratch, chdir(scratch):
        passed = [part() for part in (refusals, growth) if part.__name__ in sys.argv or not sys.argv[1:]]
    raise SystemExit(not all(passed))
