"""Imports point one way, as docs/architecture.md says, and a class's name means one thing."""

import ast
from collections import defaultdict
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PACKAGE = ROOT / "src" / "momentgraph"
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


def nodes(*paths):
    """Yield every file at or below these paths with each node of its syntax tree."""
    for path in paths:
        for file in [*path.rglob("*.py"), *path.parent.glob(f"{path.name}.py")]:
            yield from ((file, node) for node in ast.walk(ast.parse(file.read_bytes())))


def imports(*paths):
    """Yield each imported name, split at its dots."""
    for _, node in nodes(*paths):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (f"{prefix}{alias.name}".split(".") for alias in node.names)


def test_every_package_has_a_place():
    assert {path.parent.name for path in PACKAGE.glob("*/__init__.py")} <= set(ORDER)


@pytest.mark.parametrize("name", ORDER)
def test_a_package_imports_only_those_below_it(name):
    names = list(imports(ROOT / name if name == "stages" else PACKAGE / name))
    assert names
    packages = {path[1] for path in names if path[0] == "momentgraph" and len(path) > 1}
    assert not packages.intersection(ORDER[: ORDER.index(name)])


@pytest.mark.parametrize(
    ("folder", "others"),
    [
        ("tests", {"benchmarks"}),
        ("benchmarks", {"tests"}),
        ("support", {"tests", "benchmarks"}),
        ("src", {"tests", "benchmarks", "support"}),
        ("stages", {"tests", "benchmarks", "support"}),
    ],
)
def test_tests_and_benchmarks_share_code_only_through_support(folder, others):
    packages = {path[0] for path in imports(ROOT / folder)}
    assert "momentgraph" in packages
    assert not packages & others


def test_no_class_name_is_defined_twice():
    files = defaultdict(list)
    for file, node in nodes(PACKAGE, ROOT / "stages"):
        if isinstance(node, ast.ClassDef):
            files[node.name].append(file.relative_to(ROOT).as_posix())
    assert not {name: own for name, own in files.items() if len(own) > 1}
