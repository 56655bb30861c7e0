"""Refusing a params.yaml that cannot work, before anything is encoded."""

import re
from collections.abc import Iterator
from pathlib import Path

from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.common.screening import check_extractor_limits
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, ModelSource
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.params import Params, overlay
from momentgraph.pipeline.plan import ROLES, Plan, find_extractor, find_model
from momentgraph.pipeline.presets import presets
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError, bullet_list

# Names become parts of paths, stage names and command lines.
NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.+-]*")
STREAM_NAME = re.compile(r"[a-z][a-z0-9_]*")
QUERY_INPUTS = ("words", "sentence")
RESERVED = (*ROLES, *QUERY_INPUTS, layout.STREAMS)


def check_names(params: Params, path: Path) -> None:
    _refuse(path, list(_name_problems(params)))


def check_plans(params: Params, plans: dict[str, Plan], path: Path) -> None:
    # An entry may change one that only a preset defines.
    extractors = overlay(*(preset.extractors for preset in presets().values()), params.extractors)
    for name in params.extractors:  # a misspelt entry would otherwise be passed over
        find_extractor(name, extractors)
    for entries in (params.models, *(dataset.model_defaults for dataset in params.datasets.values())):
        for name in entries:
            find_model(name, overlay(entries, params.models))
    _refuse(path, [f"datasets.{name}: {fault}" for name, plan in plans.items() for fault in _problems(plan)])
    for plan in plans.values():
        _check_limits(plan)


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


def _refuse(path: Path, problems: list[str]) -> None:
    if problems:
        raise InputError(bullet_list(f"{path} asks for something that cannot work:", problems))


def _name_problems(params: Params) -> Iterator[str]:
    known = presets()
    for name, dataset in params.datasets.items():
        if dataset.preset and dataset.preset not in known:
            yield f"datasets.{name}: {dataset.preset!r} is not among the presets ({', '.join(known)})"
        for stream in dataset.streams:
            if stream in RESERVED or not STREAM_NAME.fullmatch(stream):
                rule = f"lower-case letters, digits and _, and none of {', '.join(RESERVED)}"
                yield f"datasets.{name}.streams: {stream!r} is no name for a further stream; use {rule}"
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
    for selection, blind in ((params.events, ()), (params.grounding, BLIND_MODELS)):
        if selection.datasets and selection.compare_with not in (None, *selection.models, *blind):
            yield f"compare_with is {selection.compare_with!r}, which is not among that task's models"
    for names in (datasets, models, params.seeds):
        yield from (f"{name!r} is listed twice" for name in dict.fromkeys(names) if names.count(name) > 1)


def _problems(plan: Plan) -> Iterator[str]:
    if fundamental := list(_source_problems(plan)):
        yield from fundamental
        return
    for stream, extractor in plan.roles.items():
        if plan.role_of(stream) not in extractor.roles:
            yield f"{extractor.name} gives no {stream if stream in ROLES else f'vectors for {stream}'}"
        if isinstance(extractor, BoundAudioSettings) and (plan.task, stream) != ("events", "audio"):
            yield "bound-audio can only be the `audio` of an events data set"
        if fault := _pairing_fault(extractor):
            yield f"{extractor.name} cannot be paired with the text encoder {extractor.text}, {fault}"
    if plan.task == "events":
        yield from _sound_problems(plan)
    if (encoder := plan.word_vectors.encoder) and not plan.extractor(encoder).text_encoder:
        yield f"word_vectors.encoder is {encoder}, which has no text encoder"
    for name in plan.model_names:
        model = plan.model(name)
        lacking = model.lacking(plan.roles)
        if model.task != plan.task:
            yield f"{name} is no {plan.task} model"
        elif lacking:
            key = (
                f"{lacking[0]}: EXTRACTOR" if lacking[0] in ROLES else f"streams: {{{lacking[0]}: EXTRACTOR}}"
            )
            remedy = f"add `{key}`, or leave {name} out"
            yield f"{name} reads {', '.join(lacking)}, which this data set lacks; {remedy}"
        else:
            yield from (f"{name} {fault}" for fault in model.objections(plan.roles))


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
    if not plan.modalities:
        yield "needs `visual` or `audio`; only one of them can be `none`"
    for role in LABEL_ROLES:
        if getattr(settings, role) and plan.task == "events":
            yield f"{plan.task} has no {role} role"


def _sound_problems(plan: Plan) -> Iterator[str]:
    audio, visual = plan.roles.get("audio"), plan.roles.get("visual")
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
