"""Write a small file for each later stage, with all that DVC cannot see: settings, code, weights, inputs.

Stamps hold no devices or library versions, so they are the same on every machine. The only paths are in
the report's, since its page links to the videos.
"""

from collections.abc import Iterator

from momentgraph.datasets.prepare import locate_dataset
from momentgraph.datasets.videos import hash_folder
from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings
from momentgraph.models.common.grounding_settings import BLIND_MODELS
from momentgraph.pipeline import layout
from momentgraph.pipeline.plan import USUAL_EXTRACTORS, Plan
from momentgraph.pipeline.workspace import output_folders, require_current_pipeline
from momentgraph.report.published import PUBLISHED
from momentgraph.utils.files import PARTIAL, atomic_folder, remove, write_json
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import content_sha256, digest
from momentgraph.web.report_page import ASSETS

Stamp = dict[str, object]


def run(plans: list[Plan]) -> None:
    require_current_pipeline()
    _remove_leftovers()
    stamps = {f"{plan.name}/{name}": stamp for plan in plans for name, stamp in _stamps(plan)}
    tables = {plan.name: (plan.runs, plan.compare_with, plan.settings.preset) for plan in plans}
    assets = {folder.name: content_sha256(folder) for folder in (PUBLISHED, ASSETS)}
    links = {plan.name: plan.videos for plan in plans}
    stamps["report"] = _stamp("report", tables=tables, assets=assets, links=links)
    with atomic_folder(layout.STAMPS) as folder:
        for name, stamp in stamps.items():
            write_json(folder / f"{name}.json", stamp)
    for folder in (layout.SCORES, layout.CURVES, layout.PREPARED, layout.SPLITS):
        folder.mkdir(exist_ok=True)  # the report depends on them, even when no model is selected


def _remove_leftovers() -> None:
    """What a killed stage was writing would count in a folder's hash. DVC runs no stage beside this one."""
    pattern = f".*{PARTIAL}"
    below = (path for name in output_folders() for path in (layout.DATA / name).rglob(pattern))
    for leftover in [*layout.DATA.glob(pattern), *below]:
        remove(leftover)


def _stamps(plan: Plan) -> Iterator[tuple[str, Stamp]]:
    demo = plan.settings.demo
    yield "demo", _stamp("demo", task=plan.task, settings=demo)
    sources = None if demo else digest(locate_dataset(plan.annotations(), plan.videos, plan.task))
    yield (
        "prepare",
        _stamp("prepare", task=plan.task, inputs=sources, without_sound=plan.settings.without_sound),
    )
    yield "split", _stamp("split", settings=plan.split)
    for role in USUAL_EXTRACTORS[plan.task]:
        yield f"extract-{role}", _extractor_stamp("extract", plan.roles.get(role), role)
        if role not in LABEL_ROLES:
            yield f"embed-{role}", _extractor_stamp("embed", plan.roles[role].text_encoder, "text")
    yield from _language_stamps(plan) if plan.task == "grounding" else [("bind", _bind_stamp(plan))]
    inputs = f"momentgraph.pipeline.{plan.task}_inputs"
    if plan.task == "grounding":
        yield "blind", _stamp("blind", inputs, *(plan.model(name).implementation for name in BLIND_MODELS))
    for name in plan.model_names:
        model = plan.model(name)
        code, figures = (inputs, model.implementation), [model.figures] if model.figures else []
        yield f"train-{name}", _stamp("train", *code, model=model.name, settings=model.model_dump())
        yield (
            f"evaluate-{name}",
            _stamp("evaluate", *code, *figures, corpora=plan.corpora, drawn=plan.drawn_seed(name)),
        )


def _language_stamps(plan: Plan) -> Iterator[tuple[str, Stamp]]:
    yield "parse", _stamp("parse", parser=plan.language_identity("parser"))
    if "words" in plan.inputs:
        encoder = (
            plan.extractor(plan.word_vectors.encoder).text_encoder if plan.word_vectors.encoder else None
        )
        yield "words", _extractor_stamp("words", encoder, "text") | plan.language_identity("words")
    else:
        yield "words", _stamp("words")


def _bind_stamp(plan: Plan) -> Stamp:
    if not isinstance(plan.roles["audio"], BoundAudioSettings):
        return _stamp("bind")
    pool = digest(hash_folder(plan.pool)) if plan.pool and plan.settings.pool else None
    return _extractor_stamp("bind", plan.roles["visual"], "visual") | {"pool": pool}


def _extractor_stamp(stage: str, extractor: ExtractorSettings | None, role: str) -> Stamp:
    if extractor is None:
        return _stamp(stage)
    # The bind stage makes bound-audio's weights later on, and DVC watches them itself.
    is_bound = isinstance(extractor, BoundAudioSettings)
    identity = extractor.result_settings(role) if is_bound else extractor.identity(role)
    return _stamp(
        stage, extractor.implementation, identity=identity, precision=getattr(extractor, "precision", None)
    )


def _stamp(stage: str, *implementations: str, **facts: object) -> Stamp:
    return facts | {"code": code_hashes(f"momentgraph.stages.{stage}", *implementations)}
