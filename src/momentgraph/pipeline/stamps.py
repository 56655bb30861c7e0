"""The stamps: for each stage, all that DVC cannot see by itself, namely settings, code, weights and inputs.

They hold no devices or library versions, so they are the same on every machine. The only paths are in the
report's, since its page links to the videos.
"""

from collections.abc import Iterator
from pathlib import Path

from momentgraph.datasets.prepare import locate_dataset
from momentgraph.datasets.videos import hash_folder
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings
from momentgraph.models.catalogue import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import Plan
from momentgraph.pipeline.retries import count_reachable, next_attempt
from momentgraph.utils.fingerprints import code_hashes, module_hashes
from momentgraph.utils.hashing import digest, file_sha256

Stamp = dict[str, object]

# A stamp covers the modules that its stage imports, except for plumbing and what its stage or task has here.
LEFT_OUT = {
    "train": ("metrics", "report", "web"),  # a run keeps the epoch that the metric of its day chose
    "events": ("tasks.grounding", "models.grounding", "metrics.grounding", "language"),
    "grounding": ("tasks.events", "models.events", "metrics.events"),
}
# A stage reaches these through its plan. They count without their imports, which lead to every component.
PLAN_MODULES = ("pipeline.loading", "pipeline.params", "pipeline.plan")
SETTINGS_MODULES = {
    "datasets.settings": ("demo", "prepare"),
    "splits.settings": ("split",),
    "language.settings": ("parse", "words"),
    "extractors.settings": ("bind", "extract", "embed", "words"),
    "models.settings": ("train", "evaluate", "blind"),
}
# The stages of each task in dvc.yaml that work on one role, or on all further streams.
EXTRACTED = {
    "events": ("visual", "audio", layout.STREAMS),
    "grounding": ("visual", "audio", "actions", "objects", layout.STREAMS),
}
EMBEDDED = ("visual", "audio", layout.STREAMS)


def all_stamps(plans: list[Plan]) -> dict[str, Stamp]:
    """Every stamp, by its path in the stamps' folder."""
    stamps = {f"{plan.name}/{name}": stamp for plan in plans for name, stamp in _dataset_stamps(plan)}
    package = Path(__file__).parents[1]
    files = (file for folder in ("report", "web") for file in (package / folder).glob("[!_]*/[!.]*.*"))
    stamps["report"] = _code(None, "report") | {
        "tables": {p.name: (p.runs, p.compare_with, p.benchmark, p.preset.metrics) for p in plans},
        "assets": {file.relative_to(package).as_posix(): file_sha256(file) for file in sorted(files)},
        "links": {plan.name: plan.videos for plan in plans},
    }
    return stamps


def _dataset_stamps(plan: Plan) -> Iterator[tuple[str, Stamp]]:
    demo = plan.settings.demo
    yield "demo", _code(plan, "demo") | {"task": plan.task, "settings": demo} if demo else {}
    yield "prepare", _prepare(plan) | {"attempt": next_attempt(plan.name, "prepare")}
    yield "split", _code(plan, "split") | {"settings": plan.split}
    for group in EXTRACTED[plan.task]:
        streams = {
            name: _extractor(plan, "extract", plan.roles[name], plan.role_of(name))
            for name in plan.streams_in(group)
        }
        yield f"extract-{group}", {"streams": streams, "attempt": next_attempt(plan.name, f"extract-{group}")}
    for group in EMBEDDED:
        encoders = {name: plan.roles[name].text_encoder for name in plan.streams_in(group)}
        yield (
            f"embed-{group}",
            {name: _extractor(plan, "embed", own, "text") for name, own in encoders.items()},
        )
    if plan.task == "events":
        yield "bind", _bind(plan) | {"attempt": next_attempt(plan.name, "bind")}
    else:
        yield "parse", _code(plan, "parse") | {"parser": plan.language_identity("parser")}
        yield "words", _words(plan) if "words" in plan.inputs else {}
        yield "blind", _scoring(plan, "blind", *(plan.model(name).implementation for name in BLIND_MODELS))
    for name in plan.model_names:
        model = plan.model(name)
        code, figures = model.implementation, filter(None, [model.figures])
        settings = {"model": model.name, "inputs": model.inputs, "settings": model.model_dump(mode="json")}
        yield f"train-{name}", _code(plan, "train", code) | settings
        yield (
            f"evaluate-{name}",
            _scoring(plan, "evaluate", code, *figures) | {"drawn": plan.drawn_seed(name)},
        )


def _prepare(plan: Plan) -> Stamp:
    settings, reader = plan.settings, plan.settings.format or ""
    stamp = _code(plan, "prepare", *[reader] * (":" in reader)) | {"reachable": 0}
    if not settings.demo:  # whose files DVC watches itself
        located = locate_dataset(plan.annotations(), plan.videos, plan.task, settings.format)
        stamp |= {"inputs": digest(located), "reachable": count_reachable(located)}
        if not (plan.videos or all(video.duration_seconds for video in located.videos.values())):
            features = plan.roles[plan.modalities[0]]  # whose rows then give the durations
            stamp["durations"] = features.weights_id(), features.result_settings(None)
    return stamp | {
        "clipping": plan.preset.clipping,
        "task": plan.task,
        "modalities": plan.modalities,
        "without_sound": settings.without_sound,
        "format": reader,
    }


def _bind(plan: Plan) -> Stamp:
    if not isinstance(plan.roles.get("audio"), BoundAudioSettings):
        return {}
    pool = digest(hash_folder(plan.settings.pool)) if plan.settings.pool else None  # DVC watches the demo's
    settings = {"pool": pool, "audio": plan.roles["audio"].result_settings("audio")}
    return _extractor(plan, "bind", plan.roles["visual"], "visual") | settings


def _words(plan: Plan) -> Stamp:
    encoder = plan.extractor(plan.word_vectors.encoder).text_encoder if plan.word_vectors.encoder else None
    return _extractor(plan, "words", encoder, "text") | plan.language_identity("words")


def _scoring(plan: Plan, stage: str, *modules: str) -> Stamp:
    """A result also says what is known of the features."""
    notes = {
        name: (own.caveats(plan.corpora), own.has_seen(plan.corpora)) for name, own in plan.roles.items()
    }
    return _code(plan, stage, *modules) | {"notes": notes}


def _extractor(plan: Plan, stage: str, extractor: ExtractorSettings | None, role: str) -> Stamp:
    if extractor is None:
        return _code(plan, stage)
    # The bind stage makes bound-audio's weights later on, and DVC watches them itself.
    is_bound = isinstance(extractor, BoundAudioSettings)
    text = extractor.paired if role in LABEL_ROLES else None  # which may rank the labels
    return _code(plan, stage, extractor.implementation) | {
        **({"text": _extractor(plan, stage, text, "text")} if text else {}),
        "identity": extractor.result_settings(role) if is_bound else extractor.identity(role),
        "precision": getattr(extractor, "precision", None),
    }


def _code(plan: Plan | None, stage: str, *modules: str) -> Stamp:
    without = [*LEFT_OUT.get(stage, ()), *(LEFT_OUT[plan.task] if plan else ())]
    alone = [*PLAN_MODULES, *(module for module, stages in SETTINGS_MODULES.items() if stage in stages)]
    hashes = code_hashes(f"momentgraph.stages.{stage}", *modules, without=without)
    return {"code": hashes | module_hashes(*(f"momentgraph.{module}" for module in alone))}
