"""Reading params.yaml."""

import os
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml
from ruamel.yaml import YAML, CommentedSeq

from momentgraph.extractors.catalogue import EXTRACTORS, ClapSettings, ImageBindSettings, extractor_kind
from momentgraph.extractors.common.screening import check_extractor_limits
from momentgraph.extractors.common.weights import is_hub_name
from momentgraph.extractors.settings import ExtractorSettings, HubSource
from momentgraph.pipeline.params import Params, overlay, validate
from momentgraph.pipeline.plan import Plan, find_extractor
from momentgraph.pipeline.plan_checks import check_names, check_plans
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import atomic

PARAMS = Path("params.yaml")
PATH_KEYS = ("videos", "annotations", "pool", "weights", "path", "labels")
SOUND_ENCODERS = (
    "Events need an audio-text encoder. ImageBind is used if its weights are in the cache: download "
    "https://dl.fbaipublicfiles.com/imagebind/imagebind_huge.pth (4.8 GB, non-commercial licence) to "
    f"{ImageBindSettings().weights}. Otherwise CLAP is, which comes from "
    f"https://huggingface.co/{ClapSettings().weights} on first use."
)


def _read_sections(path: Path) -> dict[str, Any]:
    """Read the file's sections, without the empty ones."""
    limits.check_file(path, limits.DESCRIPTION)
    try:
        sections = yaml.safe_load(path.read_bytes())
        limits.check_unpacked(_unfolded_bytes(sections, {}), path.stat().st_size, limits.DESCRIPTION, path)
    except (OSError, ValueError, RecursionError, yaml.YAMLError) as error:
        raise InputError(f"{path} cannot be read: {' '.join(str(error).split())}") from None
    return (
        {key: value for key, value in sections.items() if value is not None}
        if isinstance(sections, dict)
        else {}
    )


def _unfolded_bytes(value: object, known: dict[int, int]) -> int:
    """Estimate its size with every alias written out. Nine lines can stand for a billion values."""
    if not isinstance(value, dict | list | tuple):
        return len(str(value)) + 1
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_unfolded_bytes(part, known) for part in parts)
    return known[id(value)]


def named_extractor(
    name: str, weights: str | Path | None = None, trusted: Sequence[str] = ()
) -> ExtractorSettings:
    """Find a built-in, a plug-in, or an entry of the params.yaml in the current folder.

    That file may be a stranger's. It cannot bring in a plug-in, nor turn a built-in into another extractor or
    another download, unless `trusted` names that.
    """

    def require_trust(other: str) -> None:
        if other not in (name, str(weights), *trusted):
            raise InputError(
                f"{PARAMS} in this folder makes {name} use {other}. If you trust that, add "
                f"`--trust {shlex.quote(other)}`; otherwise run this from another folder."
            )

    def find(base: str) -> type[ExtractorSettings] | None:
        if ":" in base or (name in EXTRACTORS and base in EXTRACTORS):
            require_trust(base)
        return extractor_kind(base)

    # Nothing else in the file is judged, since it may be another project's.
    written = _read_sections(PARAMS).get("extractors", {}) if PARAMS.exists() else {}
    entries = overlay(
        validate(Params, {"extractors": written}).extractors,
        {name: {"weights": str(weights)} if weights else {}},
    )
    settings = find_extractor(name, entries, find)
    for part in (settings, settings.paired) if name in EXTRACTORS else ():
        if isinstance(part, HubSource) and _is_new_download(part):
            require_trust(part.weights)
    check_extractor_limits(settings, f"extractors.{name}")
    return settings


def _is_new_download(settings: HubSource) -> bool:
    """Whether the weights are a hub model that is neither the default nor on this machine."""
    is_default = settings.weights == type(settings).model_fields["weights"].default and not settings.revision
    if is_default or not is_hub_name(settings.weights):
        return False
    from huggingface_hub import try_to_load_from_cache

    return not isinstance(
        try_to_load_from_cache(settings.weights, "config.json", revision=settings.revision), str
    )


def ready_event_extractors() -> dict[str, str]:
    """The paper's encoder if its weights have been fetched, and otherwise two that download by themselves."""
    if Path(ImageBindSettings().weights).exists():
        return {"visual": "imagebind", "audio": "imagebind"}
    return {"visual": "xclip", "audio": "clap"}


def _anchor_paths(sections: dict[str, Any]) -> dict[str, Any]:
    """Point paths at the original workspace, since a queued experiment's copy holds only tracked files."""
    origin = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    if not Path.cwd().resolve().is_relative_to(origin / ".dvc"):
        return sections

    def anchor(value: object) -> object:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        is_left_behind = isinstance(value, str) and value and not Path(value).is_file()
        return str(origin / str(value)) if is_left_behind and (origin / str(value)).exists() else value

    named = [sections.get(name) for name in ("datasets", "extractors", "models")]
    entries = [entry for section in named if isinstance(section, dict) for entry in section.values()]
    for entry in (*entries, sections.get("parser"), sections.get("word_vectors")):
        if isinstance(entry, dict):
            entry.update({key: anchor(entry[key]) for key in PATH_KEYS if key in entry})
    return sections


def load_plans(path: Path = PARAMS, *, check: bool = True) -> dict[str, Plan]:
    """A plan for each selected data set. Checking imports every plug-in model, so only `stamp` need do it."""
    params = validate(Params, _anchor_paths(_read_sections(path)))
    check_names(params, path)
    plans = {name: Plan(params, name) for name in params.events.datasets + params.grounding.datasets}
    if check:
        check_plans(params, plans, path)
    return plans


def select(path: Path, task: str, models: Sequence[str], seeds: int | None) -> None:
    """Add models to a task's list, and use the seeds from 0 up."""
    load_plans(path)  # so that a faulty file gets its usual message
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 110, True
    params = yaml.load(path)
    section = params[task] = params.get(task) or {}
    listed = section.setdefault("models", CommentedSeq())
    listed.extend([name for name in models if name not in listed])
    if seeds:
        params.setdefault("seeds", CommentedSeq())[:] = range(seeds)
    with atomic(path.resolve()) as scratch:
        yaml.dump(params, scratch)
