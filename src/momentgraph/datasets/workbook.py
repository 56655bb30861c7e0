"""An Excel workbook's cells, as the text that a person would have typed into a CSV file."""

import re
import zipfile
from dataclasses import dataclass, field
from datetime import time, timedelta
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import fromstring
from xml.parsers.expat import ParserCreate

from python_calamine import CalamineSheet, CalamineWorkbook, CellError

from momentgraph.datasets.times import HOURS_AND_MINUTES
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

ROW_END = b"</row>"
BUILT_IN_FORMATS = {"18": "h:mm AM/PM", "20": "h:mm"}  # those that matter here, by their id in ECMA-376


@dataclass
class Survey:
    """What calamine does not tell of a sheet: number formats, formulas, and its size before it is loaded."""

    styles: dict[int, str]  # the number format of each
    formats: dict[tuple[int, int], str] = field(default_factory=dict)  # by row and column, from 1
    unsaved: set[tuple[int, int]] = field(default_factory=set)  # formulas that may lack a value
    row: int = 0
    column: int = 0
    height: int = 0
    width: int = 0
    is_text: bool = False  # the cell is a formula of text, which may rightly be empty

    def start_element(self, tag: str, attributes: dict[str, str]) -> None:
        tag = tag.rpartition(":")[2]
        if tag == "row":
            self.row, self.column = int(attributes.get("r", self.row + 1)), 0
        elif tag == "c":
            self.column += 1
            if letters := (reference := attributes.get("r", "")).rstrip("0123456789"):
                self.row = int(reference[len(letters) :])
                self.column = sum((int(c, 36) - 9) * 26**at for at, c in enumerate(reversed(letters)))
            if shown_as := self.styles.get(int(attributes.get("s", 0))):
                self.formats[self.row, self.column] = shown_as
            self.is_text = attributes.get("t") == "str"
        elif tag in ("v", "is", "f"):
            if tag == "f" and not self.is_text:
                self.unsaved.add((self.row, self.column))
            self.height, self.width = max(self.height, self.row), max(self.width, self.column)


def read_sheets(path: Path) -> dict[str, list[list[str]]]:
    """Read the rows of each visible sheet. A formula gives the value that was saved with it."""
    limits.check_archive(path, limits.WORKBOOK)
    try:
        with zipfile.ZipFile(path) as archive:
            _count_rows(archive, path)
            surveys = _survey_sheets(archive)
        # calamine makes every cell of a sheet's rectangle, which two cells can make huge.
        limits.ROWS.check(max((survey.height for survey in surveys.values()), default=0), path)
        limits.CELLS.check(sum(survey.height * survey.width for survey in surveys.values()), path)
        with CalamineWorkbook.from_path(path) as book:
            return {
                name: _rows(book.get_sheet_by_name(name, load_merged_cells=True), survey)
                for name, survey in surveys.items()
            }
    except InputError:
        raise
    except Exception:  # the archive, its XML and calamine each raise their own
        raise InputError(f"{path} is damaged, has a password or is no workbook; save it as .xlsx") from None


def _count_rows(archive: zipfile.ZipFile, path: Path) -> None:
    """Count rows without parsing them. The checksums also expose a member that is larger than it declares."""
    rows = 0
    for member in archive.infolist():
        with archive.open(member) as content:
            block = b""
            while more := content.read(limits.MB):
                block = block[1 - len(ROW_END) :] + more
                rows += block.count(ROW_END)
                limits.ROWS.check(rows, path)


def _survey_sheets(archive: zipfile.ZipFile) -> dict[str, Survey]:
    def elements(member: str, pattern: str) -> list[dict[str, str]]:
        found = fromstring(archive.read(member)).iterfind(pattern) if member in archive.namelist() else ()
        return [{key.rpartition("}")[2]: value for key, value in each.items()} for each in found]

    codes = {each["numFmtId"]: each["formatCode"] for each in elements("xl/styles.xml", "*/{*}numFmt")}
    used = elements("xl/styles.xml", "{*}cellXfs/*")
    styles = [(BUILT_IN_FORMATS | codes).get(each.get("numFmtId", ""), "") for each in used]
    targets = {each["Id"]: each["Target"] for each in elements("xl/_rels/workbook.xml.rels", "*")}
    surveys = {}
    for sheet in elements("xl/workbook.xml", "{*}sheets/*"):
        if sheet.get("state", "visible") == "visible":
            surveys[sheet["name"]] = survey = Survey(dict(enumerate(styles)))
            parser = ParserCreate()
            parser.StartElementHandler = survey.start_element
            with archive.open("xl/" + targets[sheet["id"]].removeprefix("/").removeprefix("xl/")) as content:
                parser.ParseFile(content)
    return surveys


def _rows(sheet: CalamineSheet, survey: Survey) -> list[list[str]]:
    values: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True)

    def text(value: object, place: tuple[int, int]) -> str:
        # Programs save formulas without their values. Such a cell must not pass for an empty one.
        if value == "":
            return "=formula without a saved value" if place in survey.unsaved else ""
        return _text(value, survey.formats.get(place, ""))

    rows = [[text(value, (r, c)) for c, value in enumerate(row, 1)] for r, row in enumerate(values, 1)]
    filled = 0
    # A merged cell holds for each of its rows, as one video's name does beside all its spans.
    for (top, column), (bottom, _) in sheet.merged_cell_ranges:
        below = rows[top + 1 : bottom + 1]
        limits.CELLS.check(filled := filled + len(below), f"sheet {sheet.name}")
        for row in below:
            if any(row) and column < len(row):
                row[column] = rows[top][column]
    return rows


def _text(value: object, shown_as: str) -> str:
    if isinstance(value, time):
        value = timedelta(0, value.second, value.microsecond, 0, value.minute, value.hour)
    if isinstance(value, timedelta):
        return _clock(value.total_seconds(), shown_as)
    if isinstance(value, int | float) and not isinstance(value, bool):
        if value != int(value):
            # A fourth decimal keeps 1.234 from looking like a thousands separator.
            return re.sub(r"^\d+\.\d{3}$", r"\g<0>0", f"{value:.15g}")
        return str(int(value)).zfill(len(shown_as) if re.fullmatch("0+", shown_as) else 0)  # as in 007
    return value.value if isinstance(value, CellError) else str(value)


def _clock(seconds: float, shown_as: str) -> str:
    minutes, rest = divmod(seconds, 60)
    if minutes and not rest and shown_as and "s" not in re.sub(r"\[\$.*?\]", "", shown_as).lower():
        return f"{minutes // 60:.0f}:{minutes % 60:02.0f}{HOURS_AND_MINUTES}"
    return f"{minutes // 60:.0f}:{minutes % 60:02.0f}:{rest:06.3f}"
