"""The first params.yaml of a workspace, for the user's own videos or features."""

import json
from dataclasses import dataclass
from pathlib import Path

from momentgraph.extractors.catalogue import EXTRACTORS, ImportedSettings
from momentgraph.pipeline.loading import ready_event_extractors
from momentgraph.pipeline.params import validate
from momentgraph.utils.errors import InputError

DATASET = "footage"
MODELS = {
    "events": ("background", "training-free", "centred", "hschg-plus"),
    "grounding": ("similarity", "visa-plus"),
}
MODELS_WITHOUT_TEXT = ("visa-plus",)
UNSTATED = "unstated data"

TEMPLATE = """\
# What `dvc repro` runs. After an edit, it reruns only what the edit affects.
{task}:
  datasets: [{dataset}]
  models: [{models}]  # `momentgraph models {task}` lists the others
{other_task}: {{datasets: [], models: []}}  # turned off
seeds: [0]  # with several, the tables show the spread

datasets:
  {dataset}:
    # Read in place, and never copied.
{sources}
    # The extractor of each role.
{roles}

# Changes to an extractor, such as `{example}`.
extractors: {extractors}

# Changes to a model, such as `{model}: {{epochs: 5}}`.
models: {{}}
"""


@dataclass(frozen=True)
class Sources:
    """What `init` and `check` are told of a data set."""

    annotations: Path
    videos: Path | None = None
    format: str | None = None
    features: tuple[Path, ...] = ()
    step_seconds: float | None = None
    text: str | None = None  # a built-in extractor, or the weights of a sentence-transformer

    def imported(self) -> ImportedSettings | None:
        if not self.features:
            return None
        if self.step_seconds is not None and not 0 < self.step_seconds < float("inf"):
            raise InputError(f"--step is {self.step_seconds:g}; give the seconds between two rows")
        values = {"path": self.features, "trained_on": [UNSTATED], "step_seconds": self.step_seconds}
        return validate(ImportedSettings, values)


def starter_params(folder: Path, task: str, sources: Sources) -> str:
    models, extractors = MODELS[task], []
    if task == "events":
        roles = ready_event_extractors() if sources.videos else {"audio": "none"}
    else:
        roles = {"visual": "siglip2", "actions": "siglip2", "objects": "detr"} if sources.videos else {}
    if "objects" in roles:
        extractors = ["detr: {short_side: 320}  # its own 800 finds smaller objects, at five times the cost"]
    if sources.features:
        roles, extractors = roles | {"visual": "features"}, extractors + _imported(folder, sources)
        if not sources.text and task == "events":
            raise InputError("Events are found by their names; give the features' text encoder as --text")
        models = models if sources.text else MODELS_WITHOUT_TEXT
    named = {"videos": sources.videos, "annotations": sources.annotations}
    lines = {key: _quoted(path, folder) for key, path in named.items() if path}
    if sources.format:
        lines["format"] = json.dumps(sources.format)
    return TEMPLATE.format(
        task=task,
        other_task=next(other for other in MODELS if other != task),
        dataset=DATASET,
        models=", ".join(models),
        model=MODELS[task][-1],
        sources="\n".join(f"    {key}: {value}" for key, value in lines.items()),
        roles="\n".join(f"    {role}: {name}" for role, name in roles.items()),
        example=f"{roles['visual']}: {{step_seconds: 0.5}}",
        extractors="".join(f"\n  {line}" for line in extractors) or "{}",
    ).replace(" \n", "\n")


def _imported(folder: Path, sources: Sources) -> list[str]:
    """Write the lines under `extractors` that describe the features and their text side."""
    paths = ", ".join(_quoted(path, folder) for path in sources.features)
    lines = [
        "features:",
        "  base: imported",
        f"  path: {paths if len(sources.features) == 1 else f'[{paths}]'}",
        f"  trained_on: [{UNSTATED}]  # name every data set that their model learnt from; the tables say it",
    ]
    if sources.step_seconds:
        lines += [f"  step_seconds: {sources.step_seconds}"]
    if not sources.text:
        return [
            *lines,
            "  # text: clip  # the encoder of their space, if they have one; `similarity` needs it",
        ]
    if sources.text in EXTRACTORS:
        if not EXTRACTORS[sources.text].has_text_tower:
            raise InputError(f"--text is {sources.text}, which has no text encoder")
        return [*lines, f"  text: {sources.text}"]
    is_local = Path(sources.text).exists()
    weights = _quoted(Path(sources.text), folder) if is_local else json.dumps(sources.text)
    return [*lines, "  text: words", f"words: {{base: sentence-transformer, weights: {weights}}}"]


def _quoted(path: Path, folder: Path) -> str:
    """Write a path for YAML: relative if it lies in the workspace, so that it moves with it."""
    path, folder = path.resolve(), folder.resolve()
    written = path.relative_to(folder) if path.is_relative_to(folder) else path
    return json.dumps(written.as_posix(), ensure_ascii=False)
