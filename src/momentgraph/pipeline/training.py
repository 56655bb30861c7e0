"""Training one run of a workspace, in its own stage or on a worker, and saving its model folder."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, chdir, contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import torch

from momentgraph.models.base import Model
from momentgraph.models.grounding import GroundingModel
from momentgraph.pipeline import layout
from momentgraph.pipeline.inputs import Inputs, input_paths
from momentgraph.pipeline.plan import Plan
from momentgraph.splits.records import TRAIN
from momentgraph.tasks.events.examples import class_names
from momentgraph.training.components import SOUND_MAP, record_extractor, record_language
from momentgraph.training.folder import InferenceSettings, save_model
from momentgraph.training.loop import Log, train
from momentgraph.utils.devices import naming_the_setting, pick_device
from momentgraph.utils.files import cache_folder
from momentgraph.utils.hashing import content_sha256, digest

MEMORY_SETTINGS = ("batch_size", "max_segments")


def fit_run(inputs: Inputs, run: layout.Run, log: Log) -> Model:
    plan = inputs.plan
    with within_memory(plan, run.model):
        return train(plan.model(run.model), inputs.task, run.seed, log, checkpoint_path(plan, run))


def within_memory(plan: Plan, model: str) -> AbstractContextManager[None]:
    """Turn running out of memory into an error that names the settings which govern it."""
    values = plan.model(model).model_dump()
    sizes = " or ".join(f"{name} (now {values[name]})" for name in MEMORY_SETTINGS if name in values)
    remedies = [f"lower {sizes} under models.{model} in params.yaml"] * bool(sizes)
    return naming_the_setting(", or ".join([*remedies, "set MOMENTGRAPH_DEVICE to a device with more"]))


def checkpoint_path(plan: Plan, run: layout.Run) -> Path:
    """Where a run's state lies: in the cache, since DVC deletes a stage's outputs."""
    device = pick_device()
    kind = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    machine = kind, torch.backends.cpu.get_cpu_capability(), torch.__version__, torch.get_num_threads()
    return cache_folder() / "training" / f"{digest([run_key(plan, run), machine])}.pt"


def run_key(plan: Plan, run: layout.Run) -> str:
    """A hash of all that decides a run's weights, apart from the machine."""
    contents = [content_sha256(path) for path in (run.training_stamp, *input_paths(plan)) if path.exists()]
    return digest([contents, plan.model(run.model).model_dump(), run])


@contextmanager
def curves(folder: Path) -> Iterator[Callable[[dict[str, float]], None]]:
    """Yield a function that logs one epoch. DVCLive neither edits dvc.yaml nor saves an experiment here."""
    from dvclive import Live

    absolute = str(folder.absolute())
    # DVCLive opens the repository around the current folder, and fails in one that has no commit yet.
    with TemporaryDirectory() as elsewhere, chdir(elsewhere):
        live = Live(absolute, save_dvc_exp=False, dvcyaml=None)
    with live:

        def log(record: dict[str, float]) -> None:
            for name, value in record.items():
                live.log_metric(name, value)
            live.next_step()

        yield log


def save_run(inputs: Inputs, run: layout.Run, model: Model) -> None:
    """Write a run's model folder, with all that it takes to use it outside the workspace."""
    plan, provenance = inputs.plan, inputs.provenance(model.settings)
    extractors = {
        name: record_extractor(plan.roles[name], plan.role_of(name), identity.weights, identity.space)
        for name, identity in provenance.features.items()
    }
    language = {
        part: record_language(plan.parser if part == "parser" else plan.word_vectors, part, own["weights"])
        for part, own in provenance.language.items()
    }
    if language and (name := plan.word_vectors.encoder) and (encoder := plan.extractor(name).text_encoder):
        language["words"] = record_extractor(encoder, "text", str(language["words"].checksum), None)
    members, videos = set(inputs.splits.members[TRAIN]), inputs.annotated.videos
    training = {item.video for item in inputs.annotated.items if item.id in members}
    seconds = {name: video.duration_seconds for name, video in videos.items() if not video.problem}
    usual = median(seconds[name] for name in training & seconds.keys())
    if isinstance(model, GroundingModel):
        usual = min(usual, float(model.window_seconds))
    classes = class_names(clip for clip in inputs.annotated.clips if clip.id in members)
    inference = InferenceSettings(usual, max(seconds.values()), extractors, language, tuple(classes))
    is_bound = any(own.settings.get("weights") == SOUND_MAP for own in extractors.values())
    save_model(
        run.model_folder,
        model,
        run.seed,
        provenance,
        inference,
        layout.sound_map(plan.name) if is_bound else None,
    )
