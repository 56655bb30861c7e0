import hashlib
import tomllib
from base64 import urlsafe_b64encode
from importlib import metadata

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from support import imagebind_package
from support.workspace import CHECKOUT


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
