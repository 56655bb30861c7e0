"""Imports point one way, as docs/architecture.md says."""

import ast
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parents[1] / "src" / "momentgraph"
# A package may import those to its right in its own row, and any in a later row.
LAYERS = [
    ["cli", "stages"],
    ["api", "web", "inference", "pipeline", "report"],
    ["training", "models", "tasks"],
    ["features", "splits"],
    ["extractors", "datasets", "language"],
    ["media", "metrics"],
    ["utils"],
]
ORDER = [name for layer in LAYERS for name in layer]


def imported_packages(name):
    files = [*(PACKAGE / name).rglob("*.py"), *PACKAGE.glob(f"{name}.py")]
    for node in (node for file in files for node in ast.walk(ast.parse(file.read_bytes()))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            paths = (f"{prefix}{alias.name}".split(".") for alias in node.names)
            yield from (path[1] for path in paths if path[0] == "momentgraph" and len(path) > 1)


def test_every_package_has_a_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(ORDER)


@pytest.mark.parametrize("name", ORDER)
def test_a_package_imports_only_those_below_it(name):
    assert set(imported_packages(name)).isdisjoint(ORDER[: ORDER.index(name)])
