"""Reading annotation files of text within the limits."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Annotated

from pydantic import Field, FiniteFloat, TypeAdapter, ValidationError

from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

Seconds = Annotated[FiniteFloat, Field(gt=0)]
FiniteSpan = tuple[FiniteFloat, FiniteFloat]
Spans = Annotated[tuple[FiniteSpan, ...], Field(min_length=1)]

TIMES = TypeAdapter(dict[str, FiniteFloat])
HEAD_CHARACTERS = 65_536
JSON_SPAN = re.compile(r"\[\s*+[-\d]")


def read_head(path: Path) -> str:
    """Read the start of any file as text, to tell its format by."""
    if not path.is_file():
        raise InputError(f"{path} is not a plain file")
    try:
        with path.open(encoding="utf-8-sig", errors="replace") as file:
            return file.read(HEAD_CHARACTERS).lstrip()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def check_text(path: Path, *, has_rows: bool = True) -> None:
    """Refuse a file that is not UTF-8 or is over a limit. In JSON, lines are not rows."""
    limits.check_file(path, limits.TEXT_FILE)
    lines = 0
    try:
        with path.open(encoding="utf-8-sig") as file:
            while block := file.read(limits.LINE.most):
                if has_rows:
                    # Only the line that the block cuts can be too long.
                    last = block.rpartition("\n")[2] + file.readline(limits.LINE.most + 1)
                    lines += block.count("\n") + bool(last)
                    limits.LINE.check(len(last.removesuffix("\n")), f"{path} line {lines}")
                    limits.ROWS.check(lines, path)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def read_text(path: Path, *, has_rows: bool = True) -> str:
    check_text(path, has_rows=has_rows)
    return path.read_text(encoding="utf-8-sig")


def read_json_text(path: Path) -> str:
    """Read JSON as text. Each list of numbers counts as a row, which takes far less memory than parsing."""
    text = read_text(path, has_rows=False)
    limits.ROWS.check(sum(1 for _ in islice(JSON_SPAN.finditer(text), limits.ROWS.most + 1)), path)
    return text


def refuse_repeated_keys(text: str, path: Path) -> None:
    """Refuse valid JSON that repeats a key, since a parser keeps only the last value."""

    def check(pairs: list[tuple[str, object]]) -> None:
        if len(dict(pairs)) < len(pairs):
            ((key, _),) = Counter(key for key, _ in pairs).most_common(1)
            raise InputError(f"{path} has the key {key[:80]!r} twice; merge the two entries")

    json.loads(text, object_pairs_hook=check, parse_int=len, parse_float=len)


def numbered_lines(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the origin and the text of each line that is not blank."""
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if line.strip():
            yield f"{path.name} line {number}", line


def read_span(start: str, end: str, layout: str, origin: str) -> tuple[float, float]:
    with expecting(layout, origin):
        times = TIMES.validate_python({"start": start, "end": end})
    return times["start"], times["end"]


@contextmanager
def expecting(layout: str, place: Path | str) -> Iterator[None]:
    """Turn pydantic's error into one that names the place, the field and the expected layout."""
    try:
        yield
    except ValidationError as error:
        fault = error.errors()[0]
        field = ".".join(map(str, fault["loc"])) or "content"
        raise InputError(f"{place}: {field}: {fault['msg']}. Expected {layout}") from error
