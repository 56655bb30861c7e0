"""Finding a class by its reference, `module:Class`, in the environment or else in the current folder."""

import re
import sys
from importlib import import_module
from importlib.machinery import PathFinder
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from momentgraph.utils.errors import InputError


def find_source(module: str) -> Path | None:
    """The file of a module, found without running any of its code."""
    if not re.fullmatch(r"\w+(\.\w+)*", module):
        return None
    package, *below = module.split(".")
    if module.startswith("momentgraph.stages"):  # a checkout keeps them beside dvc.yaml
        package = f"{package}.{below.pop(0)}"
    if (spec := find_spec(package) or PathFinder.find_spec(package, [str(Path.cwd())])) is None:
        return None
    roots = spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")]
    bases = [Path(root, *below) for root in roots]
    files = (file for base in bases for file in (base / "__init__.py", base.with_suffix(".py")))
    return next(filter(Path.is_file, files), None)


def load_class(reference: str) -> type[Any]:
    """Import `module:Class`. That runs the module, so the caller answers for trusting it."""
    module, _, name = reference.partition(":")
    if not (path := find_source(module)):
        raise InputError(f"{reference}: there is no module {module!r} in this folder or this environment")
    if module.partition(".")[0] == "momentgraph":
        loaded = import_module(module)
    else:
        if str(Path.cwd()) not in sys.path:
            sys.path.append(str(Path.cwd()))
        try:
            loaded = import_module(module)
        except Exception as error:
            raise InputError(
                f"{reference}: importing {path} failed: {type(error).__name__}: {error}"
            ) from error
    if not isinstance(found := getattr(loaded, name, None), type):
        raise InputError(f"{reference}: {path} has no class {name!r}")
    return found
