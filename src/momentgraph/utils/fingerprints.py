"""Hashes of the code that a module runs, found by reading its imports rather than executing them."""

import ast
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from importlib.util import find_spec
from pathlib import Path

# Settings are stamped by value, and following them would tie every stage to every component.
# Messages, progress bars, where work runs and this file decide no result.
NOT_HASHED = re.compile(
    r"momentgraph\.(.*settings|.*catalogue|pipeline\.(params|plan|loading|presets)"
    r"|utils\.(distributed|errors|progress|fingerprints))"
)


def code_hashes(*modules: str) -> dict[str, str]:
    """A hash for each module, and for all that it imports of its own package or of momentgraph.

    A module may also be named by one of its classes, as in `package.module:Class`.
    """
    hashes: dict[str, str] = {}
    pending = [module.partition(":")[0] for module in modules]
    while pending:
        module = pending.pop()
        if module not in hashes and not NOT_HASHED.fullmatch(module) and (path := find_source(module)):
            hashes[module], imported = _read(module, path)
            pending += imported
    return dict(sorted(hashes.items()))


@cache
def find_source(module: str) -> Path | None:
    package, *below = module.split(".")
    if module.startswith("momentgraph.stages"):  # a checkout keeps them beside dvc.yaml
        package = f"{package}.{below.pop(0)}"
    if (spec := find_spec(package)) is None:
        return None
    roots = spec.submodule_search_locations or [str(spec.origin).removesuffix(".py")]
    base = Path(next(iter(roots)), *below)
    return next((file for file in (base / "__init__.py", base.with_suffix(".py")) if file.is_file()), None)


@cache
def _read(module: str, path: Path) -> tuple[str, list[str]]:
    source = path.read_text(encoding="utf-8")  # as text, so that line endings do not count
    place = module.split(".") + (["__init__"] if path.name == "__init__.py" else [])
    imported = list(_own_imports(ast.parse(source), place))
    return hashlib.sha256(source.encode()).hexdigest()[:16], imported


def _own_imports(tree: ast.Module, place: list[str]) -> Iterator[str]:
    packages = place[0], "momentgraph"
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name.partition(".")[0] in packages)
        elif isinstance(node, ast.ImportFrom):
            origin = ".".join(place[: -node.level] + ([node.module] if node.module else []))
            if origin.partition(".")[0] in packages:
                submodules = (f"{origin}.{alias.name}" for alias in node.names)
                yield from (name if find_source(name) else origin for name in submodules)
