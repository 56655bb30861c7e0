"""Reading params.yaml, and refusing what cannot work before anything is encoded."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, get_args

import yaml
from ruamel.yaml import YAML, CommentedSeq

from momentgraph.extractors.catalogue import BoundAudioSettings, ClapSettings, ImageBindSettings
from momentgraph.extractors.common.screening import check_extractor_limits
from momentgraph.extractors.settings import ExtractorSettings, ModelSource, Role
from momentgraph.pipeline.params import Params, overlay, validate
from momentgraph.pipeline.plan import USUAL_EXTRACTORS, Plan, find_extractor, find_model
from momentgraph.pipeline.presets import presets
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.files import atomic

PARAMS = Path("params.yaml")
# Names become parts of paths, stage names and command lines.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]*")
PATH_KEYS = ("videos", "annotations", "pool", "weights", "path", "labels")
SOUND_ENCODERS = (
    "Events need an audio-text encoder. ImageBind is used if its weights are in the cache: download "
    "https://dl.fbaipublicfiles.com/imagebind/imagebind_huge.pth (4.8 GB, non-commercial licence) to "
    f"{ImageBindSettings().weights}. Otherwise CLAP is, which comes from "
    f"https://huggingface.co/{ClapSettings().weights} on first use."
)


def _read_sections(path: Path) -> dict[str, Any]:
    """A heading with nothing below it is no section."""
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
    """About its size with every alias written out. Nine lines of aliases can stand for a billion values."""
    if not isinstance(value, dict | list | tuple):
        return len(str(value)) + 1
    if id(value) not in known:
        parts = [*value, *value.values()] if isinstance(value, dict) else value
        known[id(value)] = 1 + sum(_unfolded_bytes(part, known) for part in parts)
    return known[id(value)]


def named_extractor(
    name: str, weights: str | Path | None = None, trusted: Sequence[str] = ()
) -> ExtractorSettings:
    """A built-in, a plug-in, or an entry of the params.yaml in the current folder."""
    # That file may be another project's, so nothing else in it is judged.
    written = _read_sections(PARAMS).get("extractors", {}) if PARAMS.exists() else {}
    entries = overlay(
        validate(Params, {"extractors": written}).extractors,
        {name: {"weights": str(weights)} if weights else {}},
    )
    check_extractor_limits(settings := find_extractor(name, entries), f"extractors.{name}")
    return settings


def _check_limits(plan: Plan) -> None:
    for name in plan.model_names:
        limits.check_settings(dict(plan.model(name)), f"models.{name}")
    for extractor in plan.roles.values():
        check_extractor_limits(extractor, f"extractors.{extractor.name}")
    for weights, limit in (
        (plan.parser.weights, limits.SRL_ARCHIVE),
        (plan.word_vectors.weights, limits.WEIGHTS),
    ):
        if weights and weights.is_file():
            limits.check_archive(weights, limit)


def ready_event_extractors() -> dict[str, str]:
    """The paper's encoder if its weights have been fetched, and otherwise two that download by themselves."""
    if Path(ImageBindSettings().weights).exists():
        return {"visual": "imagebind", "audio": "imagebind"}
    return {"visual": "xclip", "audio": "clap"}


def _anchor_paths(sections: dict[str, Any]) -> dict[str, Any]:
    """A queued experiment runs in a copy that holds only tracked files, so paths lead to the original."""
    origin = Path(os.environ.get("DVC_ROOT", ".")).resolve()
    if not Path.cwd().resolve().is_relative_to(origin / ".dvc"):
        return sections

    def anchor(value: object) -> object:
        if isinstance(value, list):
            return [anchor(item) for item in value]
        is_left_behind = isinstance(value, str) and value and not Path(value).is_file()
        return str(origin / str(value)) if is_left_behind and (origin / str(value)).exists() else value

    named = [sections.get(name) for name in ("datasets", "extractors")]
    entries = [entry for section in named if isinstance(section, dict) for entry in section.values()]
    for entry in (*entries, sections.get("parser"), sections.get("word_vectors")):
        if isinstance(entry, dict):
            entry.update({key: anchor(entry[key]) for key in PATH_KEYS if key in entry})
    return sections


def load_plans(path: Path = PARAMS) -> dict[str, Plan]:
    """A checked plan for each selected data set."""
    params = validate(Params, _anchor_paths(_read_sections(path)))
    # An entry may change one that only a preset defines.
    extractors = overlay(*(preset.extractors for preset in presets().values()), params.extractors)
    for name in params.extractors:  # a misspelt entry would otherwise be passed over
        find_extractor(name, extractors)
    for entries in (params.models, *(dataset.model_defaults for dataset in params.datasets.values())):
        for name in entries:
            find_model(name, overlay(entries, params.models))
    _refuse(path, list(_selection_problems(params)))
    plans = {name: Plan(params, name) for name in params.events.datasets + params.grounding.datasets}
    _refuse(
        path, [f"datasets.{name}: {problem}" for name, plan in plans.items() for problem in _problems(plan)]
    )
    for plan in plans.values():
        _check_limits(plan)
    return plans


def _refuse(path: Path, problems: list[str]) -> None:
    if problems:
        raise InputError(bullet_list(f"{path} asks for something that cannot work:", problems))


def _selection_problems(params: Params) -> Iterator[str]:
    datasets = params.events.datasets + params.grounding.datasets
    models = params.events.models + params.grounding.models
    yield from (
        f"{name!r} is not defined under `datasets`" for name in datasets if name not in params.datasets
    )
    yield from (
        f"{name!r} may hold only letters, digits and _.+-"
        for name in datasets + models
        if not NAME.fullmatch(name)
    )
    for selection in (params.events, params.grounding):
        if selection.datasets and selection.compare_with not in (None, *selection.models):
            yield f"compare_with is {selection.compare_with!r}, which is not among that task's models"
    for names in (datasets, models, params.seeds):
        yield from (f"{name!r} is listed twice" for name in dict.fromkeys(names) if names.count(name) > 1)


def _problems(plan: Plan) -> Iterator[str]:
    if fundamental := list(_source_problems(plan)):
        yield from fundamental
        return
    for role, extractor in plan.roles.items():
        if role not in extractor.roles:
            yield f"{extractor.name} gives no {role}"
        if fault := _pairing_fault(extractor):
            yield f"{extractor.name} cannot be paired with the text encoder {extractor.text}, {fault}"
    if plan.task == "events":
        yield from _sound_problems(plan)
    if (encoder := plan.word_vectors.encoder) and not plan.extractor(encoder).text_encoder:
        yield f"word_vectors.encoder is {encoder}, which has no text encoder"
    for name in plan.model_names:
        model = plan.model(name)
        faults = model.objections(plan.roles) if model.task == plan.task else [f"is no {plan.task} model"]
        yield from (f"{name} {fault}" for fault in faults)


def _source_problems(plan: Plan) -> Iterator[str]:
    settings = plan.settings
    if plan.preset.task != plan.task:
        yield f"{settings.preset} belongs under {plan.preset.task}.datasets"
    if settings.demo and (settings.videos or settings.annotations or settings.preset):
        yield "`demo` generates its own videos and annotations; remove it, or them"
    if not (settings.demo or settings.annotations or settings.preset):
        yield "needs `annotations`, or a `preset`"
    if not plan.videos and any(isinstance(extractor, ModelSource) for extractor in plan.roles.values()):
        yield "needs `videos`, unless all its features are imported"
    for role in get_args(Role):
        if getattr(settings, role) and role not in USUAL_EXTRACTORS[plan.task]:
            yield f"{plan.task} has no {role} role"


def _sound_problems(plan: Plan) -> Iterator[str]:
    audio, visual = plan.roles["audio"], plan.roles["visual"]
    if isinstance(audio, BoundAudioSettings) and not (plan.pool and isinstance(visual, ModelSource)):
        yield "bound-audio needs `pool`, a folder of unlabelled clips, and a visual extractor to run on them"
    if (
        isinstance(audio, ModelSource)
        and isinstance(visual, ModelSource)
        and audio.step_seconds != visual.step_seconds
    ):
        yield "sound and picture share one grid, so their extractors need the same step_seconds"


def _pairing_fault(extractor: ExtractorSettings) -> str | None:
    if not extractor.text:
        return None
    if not extractor.paired:
        return "which has no text tower"
    is_own_space = extractor.has_text_tower and extractor.paired.weights_id() == extractor.weights_id()
    return None if is_own_space or extractor.takes_any_text else "which lives in another space"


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
