"""No test runs the long benchmarks, so at least a renamed function must not break one unseen."""

import ast
from pathlib import Path
from pkgutil import resolve_name

import pytest

OWN_PACKAGES = ("momentgraph", "benchmarks", "support")
FOLDER = Path(__file__).parent


@pytest.mark.parametrize("file", sorted(path.relative_to(FOLDER) for path in FOLDER.rglob("*.py")), ids=str)
def test_all_that_a_benchmark_imports_exists(file):
    absent = []
    for node in ast.walk(ast.parse((FOLDER / file).read_text())):
        if isinstance(node, ast.ImportFrom) and node.module.startswith(OWN_PACKAGES):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                try:
                    resolve_name(name)
                except AttributeError:
                    absent.append(name)
    assert not absent
