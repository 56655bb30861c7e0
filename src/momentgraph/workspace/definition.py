"""The one definition of the pipeline: the checkout's dvc.yaml, which the wheel carries too."""

from pathlib import Path

import yaml

from momentgraph.errors import InputError

PIPELINE = Path("dvc.yaml")
EDITION = 1  # raised, here and in dvc.yaml, whenever a stage, a dependency or an output changes
SHIPPED_AS = {"dvc.yaml": "pipeline.yaml", "params.yaml": "demo.yaml"}  # see pyproject.toml


def checkout_file(name: str) -> str:
    """From the wheel, or in an editable install from the checkout itself."""
    shipped = Path(__file__).with_name("shipped") / SHIPPED_AS[name]
    return (shipped if shipped.exists() else Path(__file__).parents[3] / name).read_text(encoding="utf-8")


def output_folders() -> list[str]:
    """The names of the folders in data/ that the stages own, and that DVC therefore deletes."""
    stages = (
        stage.get("do", stage) for stage in yaml.safe_load(checkout_file("dvc.yaml"))["stages"].values()
    )
    return sorted({output.split("/")[1] for stage in stages for output in stage["outs"]})


def require_current_pipeline() -> None:
    """An upgrade cannot rewrite a workspace's dvc.yaml, and an old one would hide dependencies from DVC."""
    if PIPELINE.exists() and _edition(PIPELINE.read_text(encoding="utf-8")) != EDITION:
        raise InputError(
            f"{PIPELINE} was written for another release of momentgraph. Move it away, and run "
            "`momentgraph init .` for a new one; params.yaml and the results stay."
        )


def _edition(pipeline: str) -> object:
    return yaml.safe_load(pipeline)["stages"].get("stamp", {}).get("meta", {}).get("edition")
