"""AllenNLP's own environment. `python -m momentgraph.language.allennlp_setup` makes it."""

import asyncio
import subprocess
from pathlib import Path

from momentgraph.errors import InputError
from momentgraph.files import cache_folder, write_text
from momentgraph.progress import console

COMMAND = "python -m momentgraph.language.allennlp_setup"
CONDA_PACKAGES = ["python 3.10.*", "uv"]  # AllenNLP needs PyTorch 1.12, which has no later wheels
REQUIREMENTS = [
    "allennlp==2.10.1",
    "allennlp-models==2.10.1",
    "numpy==1.23.5",
    "setuptools==80.9.0",  # later ones lack pkg_resources
    "spacy==3.3.2",
    "torch==1.12.1",
    "transformers==4.20.1",
]


def is_set_up() -> bool:
    return _receipt().exists() and _receipt().read_text().split() == REQUIREMENTS


def allennlp_python() -> Path:
    if not is_set_up():
        raise InputError(
            f"AllenNLP is not set up. Run `{COMMAND}`, or use the parser srl-bert, which needs none"
        )
    return _folder() / "bin/python"


def set_up() -> None:
    """About 2.5 GB, in the cache folder. A run that was cut short can simply be repeated."""
    if not is_set_up():
        asyncio.run(_install_python())
        uv, python = _folder() / "bin/uv", _folder() / "bin/python"
        install: list[str | Path] = [
            uv,
            "pip",
            "install",
            "--quiet",
            "--compile-bytecode",
            "--python",
            python,
        ]
        subprocess.run([*install, *REQUIREMENTS], check=True)
        write_text(_receipt(), "\n".join(REQUIREMENTS))
    console.print(f"AllenNLP is ready in {_folder()}")


async def _install_python() -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    await rattler.install(
        await rattler.solve(["conda-forge"], CONDA_PACKAGES, virtual_packages=machine), _folder()
    )


def _folder() -> Path:
    return cache_folder().absolute() / "allennlp"


def _receipt() -> Path:
    return _folder() / "installed.txt"


if __name__ == "__main__":
    set_up()
