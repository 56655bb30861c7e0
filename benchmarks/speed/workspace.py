"""Workspaces with one data set, in which single stages are timed."""

import csv
import os

import yaml

from benchmarks.speed.sides import command

DATASET, TABLE = "timed", "annotations.csv"
# A data set without videos must import its features. No timed stage gets as far as reading them.
IMPORTED = {"base": "imported", "path": "unread", "trained_on": ["nothing"]}


def write_params(folder, task, model_names, dataset, **sections):
    params = {
        task: {"datasets": [DATASET], "models": model_names},
        "datasets": {DATASET: dataset},
        **sections,
    }
    (folder / "params.yaml").write_text(yaml.safe_dump(params))


def write_table(folder, header, rows):
    with (folder / TABLE).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([header, *rows])
    return TABLE


def stage(folder, name, *arguments):
    return command(folder, "stage", name, DATASET, *arguments)


def enter(folder):
    """Move this process into a workspace, and return its plan."""
    from momentgraph.pipeline.loading import load_plans

    os.chdir(folder)
    return load_plans()[DATASET]
