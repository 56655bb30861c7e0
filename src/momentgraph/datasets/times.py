"""Times as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

LONGEST_TIME = 64  # characters; hundreds of digits would be infinite as a float
HOURS_AND_MINUTES = " (h:mm)"  # marks a workbook's cell that is formatted so
UNIT = re.compile(r" ?(?:s|secs?|seconds?)$", re.IGNORECASE)
NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,2})?", re.IGNORECASE)
CLOCK = re.compile(r"(?:(\d+):(?=[0-5]?\d:))?(\d+):([0-5]?\d(?:[.,]\d+)?)")
# Only where the groups cannot be decimals: 1,234.5 or 1.234,5 or 1 234.
GROUPED = re.compile(r"[1-9]\d{0,2}(?:([ '\u2019])\d{3}(?:[.,]\d+)?|(,)\d{3}\.\d+|(\.)\d{3},\d+)")
THREE_DECIMALS = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


def decimal_marks(cells: Iterable[str]) -> set[str]:
    """The marks that these times use for decimals beyond doubt."""
    clear = (cell for cell in cells if not THREE_DECIMALS.fullmatch(UNIT.sub("", cell)))
    return {match[1] for cell in clear if (match := re.search(r"\d([.,])\d+\D*$", cell))}


@lru_cache(maxsize=4096)  # a table's times repeat
def read_seconds(cell: str, decimal_mark: str) -> float:
    """Read `12.5`, `12,5` or `1:02:03.5`. The file's `decimal_mark` settles what `1,234` means.

    The error's message continues the column's name.
    """
    if len(cell) > LONGEST_TIME:
        raise ValueError(f"is {cell[:LONGEST_TIME]!r}..., which is too long for a time")
    text = UNIT.sub("", unicodedata.normalize("NFKC", cell).replace("\u2212", "-"))
    if text.endswith(HOURS_AND_MINUTES):
        shown = text.removesuffix(HOURS_AND_MINUTES)
        raise ValueError(
            f"is {shown}, which the spreadsheet keeps as hours and minutes; type all three parts, "
            f"as 0:{shown} or {shown}:00"
        )
    if (match := THREE_DECIMALS.fullmatch(text)) and match[1] != decimal_mark:
        raise ValueError(
            f"is {cell!r}, where {match[1]!r} could mark decimals or thousands; "
            f"write {text.replace(match[1], decimal_mark)} or {text.replace(match[1], '')}"
        )
    if match := GROUPED.fullmatch(text):
        text = text.replace(match[1] or match[2] or match[3], "")
    if NUMBER.fullmatch(text):
        return float(text.replace(",", "."))
    if match := CLOCK.fullmatch(text):
        hours, minutes, seconds = match.groups(default="0")
        # Rounded, so that 1:02.3 is the very number that 62.3 is.
        return round(3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", ".")), 9)
    raise ValueError(f"is {repr(cell) if cell else 'empty'}; write seconds, such as 12.5, or 1:02:03.5")
