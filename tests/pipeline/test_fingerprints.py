"""What a module's hash covers, and how plug-ins are found."""

import sys
from uuid import uuid4

import pytest

from momentgraph.utils.errors import InputError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.plugins import load_class

SAMPLE = """
class A(B, key=1):
    def f(self, a, /, b=None, *, c, d=0):
        return f"{a!r:>{b}} é\\U0001fae8" "{x}" f"{c=} {{{d:{a}.{b}f}}}", {**a, 1: ...}, b"", 1e3
"""


@pytest.fixture
def write(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", [entry for entry in sys.path if entry])

    def module(source, name=None):
        name = name or f"m{uuid4().hex}"
        path = tmp_path / f"{name.replace('.', '/')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(source, encoding="utf-8")
        return name

    return module


def hash_of(module):
    return code_hashes(module)[module]


def test_a_hash_is_the_same_on_every_version_of_python(write):
    assert hash_of(write(SAMPLE)) == "84dd00897eda4212"  # as 3.11, 3.12 and 3.13 gave it


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("x = 1", "x = 1.0"),
        ("x = 0", "x = False"),
        ("x = ''", "x = None"),
        ("x = a[1:]", "x = a[:1]"),
        ("x = f'{a}b'", "x = f'b{a}'"),
        ("x = f'{a!r}'", "x = f'{a}'"),
        ("def f(*, a=1, b): ...", "def f(*, a, b=1): ..."),
        ("if a:\n b()\n c()", "if a:\n b()\nc()"),
        ("x = 'a # b'", "x = 'a # c'"),
    ],
)
def test_other_code_has_another_hash(write, first, second):
    assert hash_of(write(first)) != hash_of(write(second))


def test_a_docstring_a_comment_and_layout_do_not_count(write):
    plain, dressed = (
        "class A: pass\nx = ['a', u'bc']",
        'class A:\n """Words."""\nx = [\n "a",  # a\n "b" "c",\n]',
    )
    assert hash_of(write(plain)) == hash_of(write(dressed))


def test_relative_late_and_neighbouring_imports_are_followed_and_those_for_types_are_not(write):
    sources = {
        "mine.__init__": "",
        "mine.a": "def f():\n from . import b\nif TYPE_CHECKING:\n from . import d",
        "mine.b": "import json, numpy, mine.c",
        "mine.c": "from beside import helper",
        "mine.d": "",
        "beside": "",
    }
    for name, source in sources.items():
        write(source, name)
    assert list(code_hashes("mine.a:Class")) == ["beside", "mine.a", "mine.b", "mine.c"]


def test_a_class_is_loaded_from_the_current_folder(write):
    assert load_class(f"{write('class Mine: width = 3')}:Mine").width == 3


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "there is no module"),
        ("Mine = 1", "has no class 'Mine'"),
        ("1 / 0", "failed: ZeroDivisionError"),
    ],
)
def test_a_faulty_plug_in_is_named(write, source, message):
    with pytest.raises(InputError, match=message):
        load_class(f"{write(source) if source else 'absent'}:Mine")
