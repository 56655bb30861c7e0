import hashlib
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from base64 import urlsafe_b64encode
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import imagebind_package
from support.workspace import CHECKOUT

LEFT_BY_TOOLS = shutil.ignore_patterns("__pycache__", "*.egg-info")


def test_the_lock_file_pins_every_dependency_within_its_range():
    project = tomllib.loads((CHECKOUT / "pyproject.toml").read_text())["project"]
    lines = (CHECKOUT / "constraints.txt").read_text().splitlines()
    pins = [line.partition(";")[0].strip().split("==") for line in lines]
    for needed in map(Requirement, [*project["dependencies"], *project["optional-dependencies"]["dev"]]):
        versions = [version for name, version in pins if name == canonicalize_name(needed.name)]
        assert versions and all(version in needed.specifier for version in versions), needed


@pytest.mark.skipif(not imagebind_package.is_installed(), reason="`make test` adds the imagebind package")
def test_the_imagebind_package_runs_as_published_without_the_usual_edits():
    (name,) = metadata.packages_distributions()["imagebind"]
    sources = [file for file in metadata.files(name) if file.suffix == ".py"]
    found = [urlsafe_b64encode(hashlib.sha256(file.read_binary()).digest()).rstrip(b"=") for file in sources]
    assert sources and found == [file.hash.value.encode() for file in sources]


@pytest.fixture
def checkout(tmp_path):
    for name in ("src", "stages"):
        shutil.copytree(CHECKOUT / name, tmp_path / name, symlinks=True, ignore=LEFT_BY_TOOLS)
    for name in ("pyproject.toml", "README.md", "Makefile", "dvc.yaml", "params.yaml"):
        shutil.copy(CHECKOUT / name, tmp_path)
    return tmp_path


def test_the_wheel_holds_the_stages_and_every_file_of_the_package(checkout):
    folders = {"momentgraph": checkout / "src" / "momentgraph", "momentgraph/stages": checkout / "stages"}
    expected = {
        f"{package}/{file.relative_to(folder).as_posix()}": file.read_bytes()
        for package, folder in folders.items()
        for file in folder.rglob("*")
        if file.is_file()
    }
    script = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", script], cwd=checkout, check=True, capture_output=True)
    with zipfile.ZipFile(next((checkout / "dist").iterdir())) as wheel:
        found = {name: wheel.read(name) for name in wheel.namelist() if name.startswith("momentgraph/")}
    assert found.keys() == expected.keys()
    assert found == expected
    assert found["momentgraph/pipeline/shipped/pipeline.yaml"] == (CHECKOUT / "dvc.yaml").read_bytes()


def test_make_lays_out_the_stages_without_an_install(checkout):
    subprocess.run(["make", "build/linked"], cwd=checkout, check=True)
    script = "import momentgraph.stages.split as split; print(split.__file__)"
    environment = os.environ | {"PYTHONPATH": str(checkout / "build" / "linked")}
    found = subprocess.check_output([sys.executable, "-c", script], env=environment, text=True)
    assert found.strip() == str(checkout / "build/linked/momentgraph/stages/split.py")
