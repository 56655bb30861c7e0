"""Kill, starve and damage a tiny pipeline, and compare its dvc.lock with an undisturbed run's.

    python -m benchmarks.interruptions [--kills 20] [--small-disk FOLDER]

FOLDER is an empty one on a file system of about 100 MB, such as a tmpfs. It gets filled up.
"""

import argparse
import os
import random
import re
import shutil
import signal
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.cheap_workspace import CheapWorkspace

CLIPS, MODELS = 480, {"hschg": {"epochs": 20, "layers": 1}}
STAGES = ("extract-events", "extract-audio", "train-events")


def repro(workspace):
    """The exit status, the messages, and how long each stage took."""
    process, lines, seconds, stage = workspace.start("dvc", "repro"), [], {}, None
    started = time.perf_counter()
    for line in process.stdout:
        lines.append(line)
        if stage and line.startswith(("Updating lock", "Generating lock")):
            seconds[stage], stage = time.perf_counter() - started, None
        if line.startswith("Running stage"):
            stage, started = next((name for name in STAGES if name in line), None), time.perf_counter()
    return process.wait(), "".join(lines), seconds


def finish(workspace):
    status, messages, _ = repro(workspace)
    if status:
        raise SystemExit(messages)
    return (workspace.folder / "dvc.lock").read_bytes()


def forget(workspace, *stages):
    """Make DVC run these stages again, from nothing. Later ones follow only if the outputs differ."""
    lock = workspace.folder / "dvc.lock"
    for stage in stages:
        lock.write_text(re.sub(rf"(\n  {stage}@.*\n    cmd: )", r"\1forgotten ", lock.read_text()))
    shutil.rmtree(workspace.folder / ".dvc/cache/runs", ignore_errors=True)


def kill(workspace, stage, after_seconds):
    """Says what the cache held at that moment."""
    process = workspace.start("dvc", "repro")
    next(line for line in process.stdout if line.startswith(f"Running stage '{stage}"))
    time.sleep(after_seconds)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    entries, states = (len(list(workspace.cache.glob(names))) for names in ("features/*/??/*", "training/*"))
    return f"{entries} cache entries, {states} training states"


def damage(workspace, chance):
    """Spoil every file of the cache: by a flipped bit, a cut, or emptying it."""
    for file in (path for path in workspace.cache.rglob("*") if path.is_file()):
        content = bytearray(file.read_bytes())
        content[at := chance.randrange(len(content))] ^= 1
        file.write_bytes(chance.choice([content, content[:at], b""]))


def fill(disk, spare_bytes):
    with (disk / "ballast").open("wb") as file:
        os.posix_fallocate(file.fileno(), 0, shutil.disk_usage(disk).free - spare_bytes)


def full_disks(disk):
    """Both the cache and the workspace lie on the disk. Each run gets a little further than the last."""
    workspace = CheapWorkspace(folder := disk / "study", CLIPS // 2, MODELS)
    expected = finish(workspace)
    for made in (workspace.cache, *workspace.folder.glob("data/*/"), workspace.folder / ".dvc/cache"):
        shutil.rmtree(made)
    (workspace.folder / "dvc.lock").unlink()
    for spare_kilobytes in (400, 900, 150, 900, 700, 300, 300, 600):
        fill(disk, 1000 * spare_kilobytes)
        status, messages, _ = repro(workspace)
        (disk / "ballast").unlink()
        errors = [line[:70] for line in messages.splitlines() if line.lower().startswith("error")]
        print(f"{spare_kilobytes} kB free: status {status}, {errors}", flush=True)
    found = finish(workspace)
    shutil.rmtree(folder)
    return found == expected


def main(options, folder):
    workspace, chance, same = CheapWorkspace(folder, CLIPS, MODELS), random.Random(0), []
    _, _, seconds = repro(workspace)
    expected = finish(workspace)
    for number in range(options.kills):
        stage = STAGES[number % len(STAGES)]
        # A stage's first third goes on imports.
        moment = chance.uniform(1 / 3, 1) * seconds[stage]
        forget(workspace, stage)
        shutil.rmtree(workspace.cache / "features", ignore_errors=True)
        held = kill(workspace, stage, moment)
        same.append(finish(workspace) == expected)
        print(f"{stage} killed after {moment:.1f} of {seconds[stage]:.1f} s ({held}): {same[-1]}", flush=True)
    forget(workspace, *STAGES)
    kill(workspace, "train-events", 0.8 * seconds["train-events"])
    damage(workspace, chance)
    forget(workspace, *STAGES[:2])
    same.append(finish(workspace) == expected)
    print(f"Every file of the cache damaged: {same[-1]}", flush=True)
    if options.small_disk:
        same.append(full_disks(options.small_disk))
        print(f"Full disks: {same[-1]}")
    raise SystemExit(0 if all(same) else "dvc.lock differs")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument("--small-disk", type=Path, metavar="FOLDER")
    with TemporaryDirectory() as scratch:
        main(parser.parse_args(), Path(scratch))
