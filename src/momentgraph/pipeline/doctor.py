"""Checking that a machine has all that a params.yaml will need, before any of it is needed."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from momentgraph.extractors.catalogue import BoundAudioSettings, ImportedSettings
from momentgraph.extractors.settings import LABEL_ROLES, ExtractorSettings, ModelSource
from momentgraph.language import spacy_models, vectors
from momentgraph.language.srl_archive import read_archive
from momentgraph.pipeline.loading import PARAMS, load_plans, named_extractor
from momentgraph.pipeline.plan import Plan
from momentgraph.utils.environments import ALLENNLP
from momentgraph.utils.errors import InputError

Need = tuple[str, Callable[[], object]]  # a name, and a function that fetches it or raises an InputError


def examine(usual_extractor: str) -> Iterator[tuple[str, str | None]]:
    """Try each need once, and give its name and fault. Outside a workspace, `usual_extractor` is the need."""
    tried = set()
    for name, attempt in _needs(usual_extractor):
        if name not in tried:
            tried.add(name)
            try:
                attempt()
            except InputError as error:
                yield name, str(error)
            else:
                yield name, None


def _needs(usual_extractor: str) -> Iterator[Need]:
    yield "device", _try_device
    if not PARAMS.exists():
        yield from _extractor_needs(usual_extractor, named_extractor, "visual")
        return
    yield str(PARAMS), load_plans
    for plan in load_plans(check=False).values():
        if not plan.settings.demo:
            yield f"{plan.name}: annotations", partial(_find_annotations, plan)
            if folders := [folder for folder in (plan.videos, plan.pool) if folder]:
                yield f"{plan.name}: videos", partial(_require, folders)
        for stream in plan.roles:
            yield from _stream_needs(plan, stream)
        if plan.task == "grounding":
            yield from _language_needs(plan)


def _try_device() -> None:
    import torch

    from momentgraph.utils.devices import pick_device

    square = torch.ones(8, 8, device=pick_device())
    (square @ square).cpu()


def _find_annotations(plan: Plan) -> None:
    _require(plan.annotations())


def _require(paths: Iterable[Path], remedy: str = "") -> None:
    if absent := [path for path in paths if not path.exists()]:
        raise InputError(f"There is nothing at {', '.join(map(str, absent))}. {remedy}".strip())


def _stream_needs(plan: Plan, stream: str) -> Iterator[Need]:
    if not isinstance(plan.roles[stream], BoundAudioSettings):  # which a stage fits
        role = plan.role_of(stream)
        for name, attempt in _extractor_needs(plan.extractor_names[stream], plan.extractor, role):
            yield f"{plan.name}: {name}", attempt


def _extractor_needs(name: str, find: Callable[[str], ExtractorSettings], role: str) -> Iterator[Need]:
    settings = find(name)
    if isinstance(settings, ImportedSettings):
        yield name, partial(_require, filter(None, [*settings.paths, settings.labels]))
    elif isinstance(settings, ModelSource):
        yield f"{name} {role}", partial(_try_tower, settings, role)
    if text := settings.text_encoder:
        yield f"{settings.text or name} text", partial(_try_tower, text, "text")


def _try_tower(settings: ModelSource, role: str) -> None:
    """Find the weights, and prepare one row, which needs the tokenizer or processor. No network is built."""
    from momentgraph.extractors.base import load_extractor
    from momentgraph.extractors.common.encoder import sample_rows

    if settings.weights:
        settings.weights_path()
    settings.weights_id()
    extractor = load_extractor(settings)
    extractor.versions()
    tower = extractor.tower(role)
    tower.prepare(sample_rows(tower, settings.step_seconds)[0])
    if role in LABEL_ROLES:
        extractor.labeller(role)


def _language_needs(plan: Plan) -> Iterator[Need]:
    yield f"spaCy's {spacy_models.MEDIUM}", partial(spacy_models.model_folder, spacy_models.MEDIUM)
    if plan.parser.name != "spacy":
        yield f"the SRL archive {plan.parser.weights}", partial(read_archive, plan.parser.weights)
    if plan.parser.name == "allennlp":
        yield "allennlp", ALLENNLP.python
    if "words" not in plan.inputs:
        return
    words = plan.word_vectors
    if words.encoder and (encoder := plan.extractor(words.encoder).text_encoder):
        yield f"{plan.name}: {words.encoder} text", partial(_try_tower, encoder, "text")
    elif words.name == "glove":
        yield words.label, partial(_require, [words.weights or Path("word_vectors.weights")], vectors.REMEDY)
    elif words.name == "spacy":
        yield f"spaCy's {spacy_models.LARGE}", partial(spacy_models.model_folder, spacy_models.LARGE)
