"""A DVC workspace on a private copy of the package, whose code a test may edit."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

CHECKOUT = Path(__file__).parents[2]


class Workspace:
    def __init__(self, folder, params):
        self.folder, self.package = folder / "work", folder / "src" / "momentgraph"
        shutil.copytree(CHECKOUT / "src" / "momentgraph", self.package)
        self.folder.mkdir()
        shutil.copy(CHECKOUT / "dvc.yaml", self.folder)
        self.params = yaml.safe_load((CHECKOUT / "params.yaml").read_text()) | params

    def run(self, *command, **environment):
        (self.folder / "params.yaml").write_text(
            yaml.safe_dump(json.loads(json.dumps(self.params, default=str)))
        )
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        environment = os.environ | {"PATH": path, "PYTHONPATH": str(self.package.parent)} | environment
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def repro(self, **environment):
        """The names of the stages that ran."""
        if not (self.folder / ".dvc").exists():
            self.run("git", "init")  # and no commit, as in a user's new folder
            self.run("dvc", "init")
            shutil.copy(CHECKOUT / ".dvc" / "config", self.folder / ".dvc" / "config.local")
        return set(re.findall(r"Running stage '(.+?)'", self.run("dvc", "repro", **environment)))

    def stamps(self, **environment):
        self.run("momentgraph", "stage", "stamp", **environment)
        stamps = self.folder / "data" / "stamps"
        return {
            path.relative_to(stamps).with_suffix("").as_posix(): path.read_text()
            for path in stamps.rglob("*.json")
        }

    def edit(self, module, old="\n\n", new="\n\n# edited\n"):
        source = (self.package / module).read_text()
        assert old in source
        (self.package / module).write_text(source.replace(old, new, 1))

    def metrics(self, dataset, model):
        return json.loads((self.folder / "data/scores" / dataset / model / "seed-0/metrics.json").read_text())
