"""Annotation files of text, measured before anything is made of them."""

from pathlib import Path

from momentgraph.utils import limits
from momentgraph.utils.errors import InputError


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
