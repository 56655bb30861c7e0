"""Training one run, in its own stage or on a worker."""

from pathlib import Path
from statistics import median
from typing import Any

import torch

from momentgraph.extractors.catalogue import BoundAudioSettings
from momentgraph.extractors.common.weights import is_hub_name
from momentgraph.extractors.settings import ExtractorSettings, ModelSource
from momentgraph.models.base import Model
from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import Inputs, input_paths, within_memory
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.records import TRAIN
from momentgraph.tasks.base import Task
from momentgraph.training.folder import Circumstances
from momentgraph.training.loop import Log, train
from momentgraph.utils.devices import pick_device
from momentgraph.utils.files import cache_folder
from momentgraph.utils.hashing import content_sha256, digest


def fit_run(plan: Plan, run: layout.Run, task: Task, log: Log) -> Model:
    with within_memory(plan, run.model):
        return train(plan.model(run.model), task, run.seed, log, checkpoint_path(plan, run))


def checkpoint_path(plan: Plan, run: layout.Run) -> Path:
    """In the cache, as DVC deletes a stage's outputs, and named by all that decides the weights."""
    device = pick_device()
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    machine = kind, torch.backends.cpu.get_cpu_capability(), torch.__version__, torch.get_num_threads()
    return cache_folder() / "training" / f"{digest([run_key(plan, run), machine])}.pt"


def run_key(plan: Plan, run: layout.Run) -> str:
    """All that decides the weights, apart from the machine."""
    contents = [content_sha256(path) for path in (run.training_stamp, *input_paths(plan)) if path.exists()]
    return digest([contents, plan.model(run.model).model_dump(), run])


def circumstances(plan: Plan, inputs: Inputs) -> Circumstances:
    annotated, features = inputs.annotated, inputs.provenance.features
    members = set(inputs.splits.members[TRAIN])
    training = {item.video for item in annotated.items if item.id in members}
    seconds = {video.id: video.duration_seconds for video in annotated.videos.values() if not video.problem}
    placements = {str(identity): _placement(plan.roles[role]) for role, identity in features.items()}
    encoders = [plan.roles[role].text_encoder for role in features]
    if inputs.provenance.language:
        for part, settings in (("parser", plan.parser), ("words", plan.word_vectors)):
            placements[part] = {"weights": _portable(settings.weights)} if settings.weights else {}
        if plan.word_vectors.encoder:
            encoders.append(plan.extractor(plan.word_vectors.encoder).text_encoder)
    texts = [(encoder.identity("text"), encoder) for encoder in encoders if encoder]
    return Circumstances(
        usual_seconds=median(seconds[video] for video in training if video in seconds),
        longest_seconds=max(seconds.values()),
        text_encoders={identity.weights: identity for identity, _ in texts},
        placements=placements | {str(identity): _placement(encoder) for identity, encoder in texts},
    )


def sound_map(plan: Plan, inputs: Inputs) -> Path | None:
    is_used = "audio" in inputs.provenance.features and isinstance(plan.roles["audio"], BoundAudioSettings)
    return layout.sound_map(plan.name) if is_used else None


def _placement(extractor: ExtractorSettings) -> dict[str, Any]:
    """Only what differs from the defaults, so that most model folders hold no path."""
    if not isinstance(extractor, ModelSource) or isinstance(extractor, BoundAudioSettings):
        return {}
    usual = type(extractor)()  # type: ignore[call-arg]
    placement = {} if extractor.precision == usual.precision else {"precision": str(extractor.precision)}
    if extractor.weights != usual.weights and not is_hub_name(extractor.weights):
        placement["weights"] = _portable(Path(extractor.weights))
    if labels := getattr(extractor, "labels", None):
        placement["labels"] = _portable(labels)
    return placement


def _portable(path: Path) -> str:
    """Absolute, but without the user's name."""
    path, home = path.expanduser().absolute(), Path.home()
    return ("~" / path.relative_to(home) if path.is_relative_to(home) else path).as_posix()
