"""Write a small file for each later stage, with all that DVC cannot see: settings, code, weights, inputs.

Stamps hold no paths, devices or library versions, so they are the same on every machine.
"""

from collections.abc import Iterator

from momentgraph import layout
from momentgraph.datasets.prepare import read_annotations
from momentgraph.datasets.videos import hash_folder, locate_videos
from momentgraph.extractors.settings import BoundAudioSettings, ExtractorSettings
from momentgraph.files import atomic_folder, digest, write_json
from momentgraph.params import DEFAULT_EXTRACTORS, Params
from momentgraph.sources import code_hashes

Stamp = dict[str, object]


def run(params: Params) -> None:
    stamps = stamp_all(params)
    with atomic_folder(layout.STAMPS) as folder:
        for name, stamp in stamps.items():
            write_json(folder / f"{name}.json", stamp)
    layout.SCORES.mkdir(exist_ok=True)  # the report depends on it, even when no model is selected


def stamp_all(params: Params) -> dict[str, Stamp]:
    datasets = params.events.datasets + params.grounding.datasets
    stamps = {f"{dataset}/{name}": stamp for dataset in datasets for name, stamp in _stamps(params, dataset)}
    runs = [run for dataset in datasets for run in params.runs(dataset)]
    return stamps | {"report": _stamp("report", runs=runs)}


def _stamps(params: Params, dataset: str) -> Iterator[tuple[str, Stamp]]:
    settings, task, roles = params.datasets[dataset], params.task(dataset), params.roles(dataset)
    yield "demo", _stamp("demo", task=task, settings=settings.demo)
    yield "prepare", _stamp("prepare", task=task, inputs=None if settings.demo else _inputs(params, dataset))
    yield "split", _stamp("split", settings=settings.split)
    for role in DEFAULT_EXTRACTORS[task]:
        extractor = roles.get(role)
        yield f"extract-{role}", _extractor_stamp("extract", extractor, role)
        if role in ("visual", "audio"):
            yield f"embed-{role}", _extractor_stamp("embed", extractor and extractor.text_encoder, "text")
    if task == "grounding":
        yield "parse", _stamp("parse", settings=params.language_identity()["parser"])
        encoder = params.extractor(params.word_vectors.encoder) if params.word_vectors.encoder else None
        yield (
            "words",
            _extractor_stamp("words", encoder, "text") | {"table": params.language_identity()["words"]},
        )
    elif isinstance(audio := roles["audio"], BoundAudioSettings):
        pool = digest(hash_folder(params.pool(dataset))) if settings.pool else None
        yield "bind", _extractor_stamp("bind", audio.partner, "visual") | {"pool": pool}
    else:
        yield "bind", {}
    for name in params.selections[task].models:
        model = params.model(name)
        code = f"momentgraph.stages.{task}_inputs", model.implementation
        yield f"train-{name}", _stamp("train", *code, model=model.name, settings=model.model_dump())
        yield f"evaluate-{name}", _stamp("evaluate", *code)


def _stamp(stage: str, *implementations: str, **facts: object) -> Stamp:
    return facts | {"code": code_hashes(f"momentgraph.stages.{stage}", *implementations)}


def _extractor_stamp(stage: str, extractor: ExtractorSettings | None, role: str) -> Stamp:
    if extractor is None:
        return _stamp(stage)
    # The bind stage makes bound-audio's weights later on, and DVC watches them itself.
    is_bound = isinstance(extractor, BoundAudioSettings)
    identity = extractor.result_settings(role) if is_bound else extractor.identity(role)
    return _stamp(stage, extractor.implementation, identity=identity, precision=extractor.precision)


def _inputs(params: Params, dataset: str) -> str:
    annotated = read_annotations(params.annotations(dataset), params.task(dataset))
    return digest(locate_videos(annotated, params.videos(dataset)))
