"""The short params.yaml that a workspace starts with."""

import json
from pathlib import Path

from momentgraph.params.loading import ready_event_extractors

DATASET = "footage"
MODELS = {"events": ("background", "training-free", "hschg-plus"), "grounding": ("similarity", "visa-plus")}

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
    videos: {videos}
    annotations: {annotations}
    # The extractor of each role.
{roles}

# Changes to an extractor, such as `{example}`.
extractors: {extractors}

# Changes to a model, such as `{model}: {{epochs: 5}}`.
models: {{}}
"""


def starter_params(folder: Path, task: str, videos: Path, annotations: Path) -> str:
    if task == "events":
        roles, extractors = ready_event_extractors(), "{}"
        example = f"{roles['audio']}: {{weights: PATH}}"
    else:
        roles = {"visual": "xclip", "actions": "xclip", "objects": "detr"}
        extractors = (
            "\n  detr: {short_side: 320}  # its own 800 finds smaller objects, at five times the cost"
        )
        example = "xclip: {step_seconds: 0.5}"
    return TEMPLATE.format(
        task=task,
        other_task=next(other for other in MODELS if other != task),
        dataset=DATASET,
        models=", ".join(MODELS[task]),
        model=MODELS[task][-1],
        videos=_quoted(videos, folder),
        annotations=_quoted(annotations, folder),
        roles="\n".join(f"    {role}: {name}" for role, name in roles.items()),
        example=example,
        extractors=extractors,
    ).replace(" \n", "\n")


def _quoted(path: Path, folder: Path) -> str:
    """Relative if it lies in the workspace, and so moves with it. A JSON string is a YAML string."""
    path, folder = path.resolve(), folder.resolve()
    written = path.relative_to(folder) if path.is_relative_to(folder) else path
    return json.dumps(written.as_posix(), ensure_ascii=False)
