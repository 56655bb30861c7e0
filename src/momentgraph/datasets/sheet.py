"""Cells out of a delimited text file, as people save them."""

import csv
import io
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path

from momentgraph.errors import InputError

SEPARATORS = ",;\t|"
ROWS_ABOVE_HEADER = 20
TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(-?(?:\d+[.,]?\d*|\.\d+)(?:e[-+]?\d{1,2})?) ?s?", re.IGNORECASE)


@dataclass(frozen=True)
class Row:
    origin: str  # file and row number, as a spreadsheet shows it
    cells: dict[str, str]  # by canonical column name
    separator: str
    has_extra_cells: bool

    def seconds(self, column: str) -> float:
        """Read `12.5`, `12,5` or `1:02:03.5`."""
        text = self.cells[column]
        if not (match := TIME.fullmatch(text)) or (":" in text and "-" in text):
            raise ValueError(f"{column} is {text!r}; write seconds, such as 12.5, or 1:02:03.5")
        # Semicolons are the mark of a locale with decimal commas.
        if self.separator != ";" and re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
            raise ValueError(f"the comma in {column} {text!r} could mark decimals or thousands; use a point")
        hours, minutes, seconds = match.groups(default="0")
        return 3600 * int(hours) + 60 * int(minutes) + float(seconds.replace(",", "."))


def read_rows(path: Path, columns: Mapping[str, Collection[str]], required: Collection[str]) -> list[Row]:
    """The non-empty rows below the header. `columns` gives the other names that each column goes by."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        for separator in SEPARATORS:
            table = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
            for number, header in zip(range(1, ROWS_ABOVE_HEADER + 2), table, strict=False):
                positions = _find_columns(path, header, columns)
                if positions.keys() >= set(required):
                    table = csv.reader(
                        io.StringIO(text),
                        delimiter=separator,
                        skipinitialspace=True,
                        strict=separator != "\t",
                    )
                    return [
                        _row(f"{path.name} row {row_number}", cells, positions, len(header), separator)
                        for row_number, cells in enumerate(table, 1)
                        if row_number > number and "".join(cells).strip() and cells != header
                    ]
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save it as CSV in UTF-8") from None
    except csv.Error as error:
        raise InputError(f"{path}, line {table.line_num}: {error}; check the quotation marks") from None
    raise InputError(f"{path} has no header row with the columns {', '.join(required)}")


def _find_columns(path: Path, header: list[str], columns: Mapping[str, Collection[str]]) -> dict[str, int]:
    names = [re.sub(r"\(.*\)|[\W_]", "", cell).lower() for cell in header]
    positions = {}
    for column, aliases in columns.items():
        accepted = [column] if column in names else aliases
        found = [position for position, name in enumerate(names) if name in accepted]
        if len(found) > 1:
            rivals = " and ".join(repr(header[position]) for position in found)
            raise InputError(f"{path}: both {rivals} could be the {column} column; name just one {column!r}")
        if found:
            unit = re.search(r"\((.*)\)", header[found[0]])
            if unit and re.fullmatch(r"ms|milli.*|min.*|frames?", unit[1], re.IGNORECASE):
                raise InputError(f"{path}: column {header[found[0]]!r} must be in seconds")
            positions[column] = found[0]
    return positions


def _row(origin: str, cells: list[str], positions: dict[str, int], width: int, separator: str) -> Row:
    padded = cells + [""] * width
    named = {column: padded[position].strip() for column, position in positions.items()}
    return Row(origin, named, separator, has_extra_cells=bool("".join(cells[width:]).strip()))
