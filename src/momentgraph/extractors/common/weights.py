"""Where weights are, and what identifies them. Nothing here loads PyTorch."""

import fnmatch
import re
from collections.abc import Iterable
from functools import partial
from pathlib import Path, PurePosixPath

from momentgraph.utils.downloads import ask_hub, hub_file
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder, cached_json
from momentgraph.utils.hashing import digest, file_sha256

MODEL_FILES = ["*.json", "*.safetensors", "*.txt", "*.jinja", "pytorch_model*.bin", "[0-9]_*/*"]
WEIGHT_FORMATS = ("model*.safetensors", "pytorch_model*.bin")  # whole or in shards; the first is preferred
SETTINGS_FILES = ("*.json", "*.txt", "*.jinja")
MODULE_FOLDER = re.compile(r"\.|\d_\w+")  # sentence-transformers keeps its later modules in numbered folders
VARIANT = re.compile(r"\..*\.")  # such as model.fp16.safetensors, a copy of the weights in another type
SHARD_COUNT = re.compile(r"-of-(\d+)")
HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def default_path(name: str) -> Path:
    """Where weights that must be fetched by hand are looked for."""
    return cache_folder() / "weights" / name


def local_checksum(path: Path, pinned: str | None, remedy: str) -> str:
    """SHA-256 of a checkpoint file or folder. A pinned one is verified, and stands in for absent weights."""
    if pinned and not path.exists():
        return pinned
    if require(path, remedy).is_dir():
        files = [file for pattern in MODEL_FILES for file in path.glob(pattern) if file.is_file()]
        found = digest({file.relative_to(path).as_posix(): file_sha256(file) for file in files})
    else:
        found = file_sha256(path)
    if pinned and found != pinned:
        raise InputError(f"{path} has SHA-256 {found}, not the pinned {pinned}. {remedy}")
    return found


def require(path: Path, remedy: str) -> Path:
    if not path.exists():
        raise InputError(f"There are no weights at {path}. {remedy}")
    return path


def weight_files(folder: Path) -> list[Path]:
    """The files that hold a model's weights, in one format."""
    return [folder / name for name in _weight_names(path.name for path in folder.glob("*"))]


def _weight_names(names: Iterable[str]) -> list[str]:
    plain = sorted(name for name in names if not VARIANT.search(name))
    return next(filter(None, (fnmatch.filter(plain, pattern) for pattern in WEIGHT_FORMATS)), [])


def is_hub_name(weights: str) -> bool:
    """Whether it is `owner/model`, and no path here."""
    return bool(HUB_NAME.fullmatch(weights)) and not Path(weights).parent.exists()


def hub_model(name: str, commit: str) -> Path:
    """Find the folder of a hub model, with its weights in one format only."""
    folder = hub_file(name, commit, "config.json").parent
    try:
        for file in cached_json(cache_folder() / "hub" / commit, lambda: _model_files(name, commit)):
            hub_file(name, commit, file)
    except InputError:
        # Without the hub, what another program fetched will do, if it has all the weights.
        shards = weight_files(folder)
        if not shards or len(shards) != int((SHARD_COUNT.findall(shards[0].name) or [1])[0]):
            raise
    return folder


def _model_files(name: str, commit: str) -> list[str]:
    from huggingface_hub import list_repo_files

    listed = [PurePosixPath(file) for file in ask_hub(partial(list_repo_files, name, revision=commit), name)]
    wanted = []
    for folder in sorted({file.parent for file in listed if MODULE_FOLDER.fullmatch(str(file.parent))}):
        names = [file.name for file in listed if file.parent == folder]
        settings = [own for pattern in SETTINGS_FILES for own in fnmatch.filter(names, pattern)]
        wanted += [str(folder / own) for own in (*settings, *_weight_names(names))]
    return wanted
