"""A folder where `dvc repro` runs: its dvc.yaml, and DVC's and git's files."""

import re
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

import yaml

from momentgraph.media.names import list_media, media_suffix
from momentgraph.pipeline import layout
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.files import PARTIAL, remove

PIPELINE = Path("dvc.yaml")
EDITION = 3  # raised, here and in dvc.yaml, whenever a stage, a dependency or an output changes
# Under its real name, DVC would find the package's copy of dvc.yaml in a .venv.
SHIPPED_AS = {"dvc.yaml": "pipeline.yaml", "params.yaml": "demo.yaml"}


def checkout_file(name: str) -> str:
    """The text of the checkout's dvc.yaml or params.yaml, which the package carries."""
    return (Path(__file__).with_name("shipped") / SHIPPED_AS[name]).read_text(encoding="utf-8")


def output_folders() -> list[str]:
    """The names of the folders in data/ that the stages own, and that DVC therefore deletes."""
    stages = (
        stage.get("do", stage) for stage in yaml.safe_load(checkout_file("dvc.yaml"))["stages"].values()
    )
    return sorted({output.split("/")[1] for stage in stages for output in stage["outs"]})


def remove_leftovers() -> None:
    """Remove what killed stages were writing, which would count in a folder's hash."""
    pattern = f".*{PARTIAL}"
    below = (path for name in output_folders() for path in (layout.DATA / name).rglob(pattern))
    for leftover in [*layout.DATA.glob(pattern), *below]:
        remove(leftover)


def require_current_pipeline() -> None:
    """Refuse another release's dvc.yaml, which would hide dependencies from DVC."""
    if PIPELINE.exists() and _edition(PIPELINE.read_text(encoding="utf-8")) != EDITION:
        raise InputError(
            f"{PIPELINE} was written for another release of momentgraph. Move it away, and run "
            "`momentgraph init .` for a new one; params.yaml and the results stay."
        )


def _edition(pipeline: str) -> object:
    return yaml.safe_load(pipeline)["stages"].get("stamp", {}).get("meta", {}).get("edition")


DVC_CONFIG = "[core]\n    analytics = false\n    check_update = false\n"


def require_room(folder: Path, params: str | None) -> None:
    """Refuse a folder where the workspace would need a file's name, or `dvc repro` would delete one."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; name a folder")
    needed = {"dvc.yaml": checkout_file("dvc.yaml")} | ({"params.yaml": params} if params else {})
    taken = [
        f"{folder / name} exists, with other content"
        for name, text in needed.items()
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode()
    ]
    if not _has_run(folder):
        outputs = (folder / layout.DATA / name for name in output_folders())
        taken += [f"{path} is where a stage writes" for path in outputs if path.exists()]
    if taken:
        raise InputError(bullet_list("Nothing was written. Move these away, or name a new folder:", taken))


def _has_run(folder: Path) -> bool:
    """Whether data/ holds this pipeline's own outputs."""
    lock = folder / "dvc.lock"
    return lock.is_file() and b"momentgraph stage" in lock.read_bytes()


def create_workspace(
    folder: Path, params: str | None, videos: Path | None, features: Sequence[Path] = ()
) -> list[str]:
    """Write the files that are missing, and return their names. Without `params`, those are the demo's."""
    require_room(folder, params)
    files = {
        "dvc.yaml": checkout_file("dvc.yaml"),
        "params.yaml": params or checkout_file("params.yaml"),
        "data/.gitignore": "".join(f"/{name}/\n" for name in output_folders()),
        ".gitignore": "/dvc_plots/\n__pycache__/\n",
        ".dvc/config": DVC_CONFIG,
        ".dvc/.gitignore": "/config.local\n/tmp\n/cache\n",
    }
    if videos and videos.resolve().is_relative_to(folder.resolve()):
        files[".gitignore"] += "".join(f"{pattern}\n" for pattern in _video_patterns(videos, folder))
    inside = [path.resolve() for path in features if folder.resolve() in path.resolve().parents]
    files[".gitignore"] += "".join(f"{_ignore_pattern(path, folder)}\n" for path in inside)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not _start_git(folder):
            files[".dvc/config.local"] = "[core]\n    no_scm = true\n"
        return [name for name, text in files.items() if _write_new(folder / name, text)]
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None


def _video_patterns(videos: Path, folder: Path) -> list[str]:
    """Name the videos for .gitignore: by their extension, or one by one where that is no video format's."""
    files = [videos.resolve() / file for group in list_media(videos).values() for file in group]
    return sorted({f"*{f.suffix}" if media_suffix(f.name) else _ignore_pattern(f, folder) for f in files})


def _ignore_pattern(path: Path, folder: Path) -> str:
    name = path.relative_to(folder.resolve()).as_posix()
    return "/" + re.sub(r"[\\*?\[ ]", r"\\\g<0>", name).replace("\n", "?")


def _write_new(path: Path, text: str) -> bool:
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True


def _start_git(folder: Path) -> bool:
    """Start the repository that DVC's experiments need, unless one around the folder tracks it."""

    def git(*arguments: str) -> int:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode

    not_ignored = 1
    return bool(shutil.which("git")) and (git("check-ignore", "dvc.yaml") == not_ignored or git("init") == 0)
