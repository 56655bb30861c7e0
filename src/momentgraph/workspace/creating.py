"""Writing a workspace's few files, without touching any that are there."""

import shutil
import subprocess
from pathlib import Path

from momentgraph import layout
from momentgraph.errors import InputError, bullet_list
from momentgraph.media.names import list_media
from momentgraph.workspace.definition import checkout_file, output_folders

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


def create_workspace(folder: Path, params: str | None, videos: Path | None) -> list[str]:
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
        suffixes = {Path(file).suffix for group in list_media(videos).values() for file in group}
        files[".gitignore"] += "".join(f"*{suffix}\n" for suffix in sorted(suffixes))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not _start_git(folder):
            files[".dvc/config.local"] = "[core]\n    no_scm = true\n"
        return [name for name, text in files.items() if _write_new(folder / name, text)]
    except OSError as error:
        raise InputError(f"cannot write to {error.filename}: {error.strerror}") from None


def _write_new(path: Path, text: str) -> bool:
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("xb") as file:
            file.write(text.encode())
    except FileExistsError:
        return False
    return True


def _start_git(folder: Path) -> bool:
    """DVC's experiments need a repository. One around the folder serves, unless it ignores the folder."""

    def git(*arguments: str) -> int:
        return subprocess.run(["git", *arguments], cwd=folder, capture_output=True).returncode

    not_ignored = 1
    return bool(shutil.which("git")) and (git("check-ignore", "dvc.yaml") == not_ignored or git("init") == 0)
