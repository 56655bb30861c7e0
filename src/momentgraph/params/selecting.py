"""Changing what params.yaml selects, while keeping its comments and layout."""

from collections.abc import Sequence
from pathlib import Path

from ruamel.yaml import YAML, CommentedSeq

from momentgraph.files import atomic
from momentgraph.params.loading import load_plans


def select(path: Path, task: str, models: Sequence[str], seeds: int | None) -> None:
    """Add models to a task's list, and use the seeds from 0 up."""
    load_plans(path)  # so that a faulty file gets its usual message
    yaml = YAML()
    yaml.width, yaml.preserve_quotes = 110, True
    params = yaml.load(path)
    section = params[task] = params.get(task) or {}
    listed = section.setdefault("models", CommentedSeq())
    listed.extend([name for name in models if name not in listed])
    if seeds:
        params.setdefault("seeds", CommentedSeq())[:] = range(seeds)
    with atomic(path.resolve()) as scratch:
        yaml.dump(params, scratch)
