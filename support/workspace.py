"""A DVC workspace on a private copy of the package, whose code a test may edit."""

import json
import os
import re
import shutil
import subprocess
import sys
from contextlib import chdir
from pathlib import Path

import yaml

from momentgraph.cli.main import stage
from momentgraph.pipeline.loading import load_plans
from momentgraph.pipeline.stamps import EMBEDDED, EXTRACTED
from momentgraph.pipeline.workspace import create_workspace

CHECKOUT = Path(__file__).parents[1]


def write_params(folder, params):
    (folder / "params.yaml").write_text(yaml.safe_dump(json.loads(json.dumps(params, default=str))))


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_stages(folder, params):
    """The whole pipeline in dvc.yaml's order, but in this process, to save each stage's start-up."""
    write_params(folder, params)
    with chdir(folder):
        stage("stamp")
        for plan in load_plans().values():
            features = [f"extract {group}" for group in EXTRACTED[plan.task]]
            features += [f"embed {group}" for group in EMBEDDED]
            if plan.task == "events":
                lines = ["split", "bind", *features]
            else:
                lines = ["parse", "split", *features, "words", "blind"]
            runs = [f"{name} {run.model} {run.seed}" for run in plan.runs for name in ("train", "evaluate")]
            for name, *arguments in map(str.split, ["demo", "prepare", *lines, *runs]):
                stage(name, [plan.name, *arguments])
        stage("report")


class Workspace:
    def __init__(self, folder, params):
        self.folder, self.package = folder / "work", folder / "src" / "momentgraph"
        shutil.copytree(CHECKOUT / "src" / "momentgraph", self.package)
        shutil.copytree(CHECKOUT / "stages", self.package / "stages")
        create_workspace(self.folder, params=None, videos=None)  # with no commit, as a user's starts
        self.params = yaml.safe_load((CHECKOUT / "params.yaml").read_text()) | params

    def run(self, *command, **environment):
        write_params(self.folder, self.params)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "PYTHONPATH": str(self.package.parent)} | environment
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def repro(self, *arguments, **environment):
        """The names of the stages that ran."""
        return set(re.findall(r"Running stage '(.+?)'", self.run("dvc", "repro", *arguments, **environment)))

    def commit(self):
        for key, value in (("user.name", "Test"), ("user.email", "test@example.com")):
            self.run("git", "config", key, value)
        self.run("git", "add", ".")
        self.run("git", "commit", "-m", "Run the pipeline")

    def stamps(self, **environment):
        self.run("momentgraph", "stage", "stamp", **environment)
        stamps = self.folder / "data" / "stamps"
        return {
            path.relative_to(stamps).with_suffix("").as_posix(): path.read_text()
            for path in stamps.rglob("*.json")
        }

    def edit(self, module, old="", new=""):
        """Replace some text, or else add a statement."""
        source = (self.package / module).read_text()
        assert old in source
        (self.package / module).write_text(source.replace(old, new, 1) if old else f"{source}EDITED = 1\n")

    def metrics(self, dataset, model):
        return json.loads((self.folder / "data/scores" / dataset / model / "seed-0/metrics.json").read_text())


def measured_rows(markdown, model):
    """One model's rows in a report's first table of all scores, by split and then by column."""
    table = next(block for block in markdown.split("\n\n") if block.startswith("| Split"))
    header, _, *rows = ([cell.strip() for cell in line.split("|")] for line in table.splitlines())
    named = (dict(zip(header, row, strict=True)) for row in rows)
    return {row["Split"]: row for row in named if row["Model"] == model}


def manual_module(name):
    """The source of a module, as docs/extending.md prints it."""
    manual = (CHECKOUT / "docs/extending.md").read_text()
    return re.search(rf"```python\n(# {name}\.py\n.*?)```", manual, re.DOTALL)[1]
