"""Hashes of the code that a module runs, found by reading its imports rather than executing them.

Comments, docstrings and layout do not count, and a hash is the same on every version of Python.
"""

import ast
import hashlib
import re
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path

from momentgraph.utils.plugins import find_source

# Modules that decide where and how fast work runs, or whether it is refused, but not its result.
PLUMBING = (
    *("utils.downloads", "utils.errors", "utils.files", "utils.fingerprints", "utils.hashing", "utils.hdf5"),
    *("utils.limits", "utils.plugins", "utils.progress", "utils.settings", "utils.distributed"),
    *("extractors.common.screening", "extractors.common.weights"),
    *(
        "features.cache",
        "features.distributed",
        "pipeline.distributed",
        "pipeline.layout",
        "pipeline.retries",
    ),
)
# Modules that import every component. Stamps and cache keys hold the settings that these resolve.
CONFIGURATION = (
    *("extractors.catalogue", "extractors.settings", "models.catalogue"),
    *("pipeline.loading", "pipeline.params", "pipeline.plan", "pipeline.presets"),
)
IGNORED_FIELDS = ("ctx", "kind", "type_comment", "type_ignores")


def code_hashes(*modules: str, without: Sequence[str] = ()) -> dict[str, str]:
    """Hash each module, or `module:Class`, and all that it imports from momentgraph or its own project.

    `without` names further modules or packages of momentgraph to leave out, with what only they import.
    """
    left_out = re.compile(rf"momentgraph\.({'|'.join((*PLUMBING, *CONFIGURATION, *without))})(\..+)?")
    hashes: dict[str, str] = {}
    pending = [module.partition(":")[0] for module in modules]
    while pending:
        module = pending.pop()
        if module not in hashes and not left_out.fullmatch(module) and (path := _find_source(module)):
            hashes[module], imported = _read(module, path)
            pending += imported
    return dict(sorted(hashes.items()))


def module_hashes(*modules: str) -> dict[str, str]:
    """Hash these modules alone, without what they import."""
    return {module: _read(module, path)[0] for module in modules if (path := _find_source(module))}


_find_source = cache(find_source)


@cache
def _read(module: str, path: Path) -> tuple[str, list[str]]:
    imports: list[ast.Import | ast.ImportFrom] = []
    form = _canonical(ast.parse(path.read_bytes(), path), imports)
    parts = module.split(".") + (["__init__"] if path.name == "__init__.py" else [])
    names = [name for node in imports for name in _imported(node, parts, path.parents[len(parts) - 1])]
    return hashlib.sha256(form.encode()).hexdigest()[:16], names


def _canonical(node: object, imports: list[ast.Import | ast.ImportFrom]) -> str:
    """Write a syntax tree as text, and collect its imports. `ast.dump` differs between Python's versions."""
    if isinstance(node, list):
        return f"[{','.join(_canonical(item, imports) for item in node if not _does_nothing(item))}]"
    if not isinstance(node, ast.AST):
        return ascii(node)
    fields = dict(ast.iter_fields(node))
    match node:
        case ast.Import() | ast.ImportFrom():
            imports.append(node)
        case ast.If(ast.Name("TYPE_CHECKING") | ast.Attribute(attr="TYPE_CHECKING")):
            del fields["body"]
        case ast.JoinedStr(values):
            fields["values"] = list(_join_literals(values))
    # Empty fields are left out, since each version of Python adds some.
    filled = (name for name in fields if name not in IGNORED_FIELDS and fields[name] not in (None, []))
    return f"{type(node).__name__}({','.join(f'{n}={_canonical(fields[n], imports)}' for n in filled)})"


def _does_nothing(node: object) -> bool:
    return isinstance(node, ast.Pass) or (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant))


def _join_literals(parts: list[ast.expr]) -> Iterator[object]:
    """Join the neighbouring texts of an f-string, which each version of Python cuts in its own way."""
    for is_text, group in groupby(parts, lambda part: isinstance(part, ast.Constant)):
        if not is_text:
            yield from group
        elif text := "".join(vars(part)["value"] for part in group):
            yield text


def _imported(node: ast.Import | ast.ImportFrom, parts: list[str], root: Path) -> Iterator[str]:
    """The modules that one statement imports, other than third-party ones."""
    origin = []
    if isinstance(node, ast.ImportFrom):
        origin = parts[: -node.level] + (node.module.split(".") if node.module else [])
    for alias in node.names:
        package = (name := ".".join([*origin, alias.name])).partition(".")[0]
        if package in (parts[0], "momentgraph") or (parts[0] != "momentgraph" and _lies_in(root, package)):
            yield name if _find_source(name) else ".".join(origin)


def _lies_in(root: Path, package: str) -> bool:
    """Whether a package is a plug-in's helper, beside it in the user's own folder."""
    is_installed = root.name in ("site-packages", "dist-packages")
    return not is_installed and ((root / f"{package}.py").is_file() or any((root / package).glob("*.py")))
