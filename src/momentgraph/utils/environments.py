"""Setting up the back ends that do not install beside a current PyTorch."""

import asyncio
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder, write_text
from momentgraph.utils.progress import console

ALLENNLP_PACKAGES = [
    *("allennlp==2.10.1", "allennlp-models==2.10.1", "numpy==1.23.5", "setuptools==80.9.0"),
    *("spacy==3.3.2", "torch==1.12.1", "transformers==4.20.1"),
]
ASSUMED_CUDA = "12"  # the oldest that has builds, which later drivers run too
IMAGEBIND = "git+https://github.com/facebookresearch/ImageBind@53680b02d7e37b19b124fa37bae4b6c98c38f5be"
IMAGEBIND_PACKAGES = [["einops", "iopath", "regex"], ["--no-deps", IMAGEBIND]]


@dataclass(frozen=True)
class Environment:
    """A Python of its own, in the cache folder. A set-up that was cut short can simply be repeated."""

    name: str

    @property
    def folder(self) -> Path:
        return cache_folder().absolute() / self.name

    def is_set_up(self) -> bool:
        return (self.folder / "installed.txt").exists()

    def python(self) -> Path:
        if not self.is_set_up():
            raise InputError(f"{self.name} is not set up; run `momentgraph setup {self.name}`")
        return self.folder / "bin" / "python"

    def set_up(self, conda_packages: Sequence[str], pypi_packages: Sequence[str] = ()) -> None:
        receipt, wanted = self.folder / "installed.txt", "\n".join([*conda_packages, *pypi_packages])
        if not self.is_set_up() or receipt.read_text() != wanted:
            receipt.unlink(missing_ok=True)
            try:
                asyncio.run(self._install([*conda_packages, *(["uv"] if pypi_packages else [])]))
                if pypi_packages:
                    uv = [self.folder / "bin/uv", "pip", "install", "-q", "--compile-bytecode"]
                    subprocess.run(
                        [*map(str, uv), "-p", f"{self.folder}/bin/python", *pypi_packages], check=True
                    )
            except Exception as error:  # rattler's errors share no narrower base
                raise InputError(f"{self.name} could not be set up: {error}") from None
            write_text(receipt, wanted)
        console.print(f"{self.name} is ready in {self.folder}")

    async def _install(self, packages: list[str]) -> None:
        import rattler

        machine = rattler.VirtualPackage.detect()
        # A login node has no driver, but sets up for the nodes that have one.
        has_driver = any(package.into_generic().name == "__cuda" for package in machine)
        if any("cuda" in package for package in packages) and not has_driver:
            assumed = rattler.VirtualPackageOverrides(cuda=rattler.Override.string(ASSUMED_CUDA))
            machine = rattler.VirtualPackage.detect(assumed)
            console.print(f"This machine has no NVIDIA driver, so the build is for CUDA {ASSUMED_CUDA}")
        records = await rattler.solve(["conda-forge"], packages, virtual_packages=machine)
        await rattler.install(records, self.folder)


DETECTRON2, ALLENNLP = Environment("detectron2"), Environment("allennlp")


def set_up(name: str, *, cuda: bool = False) -> None:
    if name == "detectron2":
        build = "cuda*" if cuda else "cpu*"
        DETECTRON2.set_up(
            ["python 3.12.*", f"detectron2 0.6.* {build}", f"pytorch 2.10.* {build}", "setuptools <82"]
        )
    elif name == "allennlp":
        # PyTorch 1.12 has no wheels for a later Python, and later setuptools lack pkg_resources.
        ALLENNLP.set_up(["python 3.10.*"], ALLENNLP_PACKAGES)
    else:
        # Its models fit this environment; only its pinned dependencies do not.
        install = [sys.executable, "-m", "pip", "install", "-q"]
        if any(subprocess.run([*install, *packages]).returncode for packages in IMAGEBIND_PACKAGES):
            raise InputError("imagebind could not be set up; see above")
