"""Tables as Markdown, LaTeX and CSV. Names come from users' files, and stay text in each."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby

LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    # After a row's \\ these would be read as its options.
    "[": "{[}",
    "*": "{*}",
} | {character: f"\\{character}" for character in "#$%&_{}"}


class Best(str):
    """A cell that holds the best figure among those it is compared with, and is set in bold."""


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int  # the first ones, set flush left
    notes: Sequence[str] = ()
    spanners: Sequence[
        str
    ] = ()  # for each column, the start of its heading that it shares with its neighbours


def markdown(table: ReportTable) -> str:
    lines = markdown_rows(table.header, table.rows, table.text_columns)
    notes = [f"- {_markdown_text(note)}" for note in table.notes]
    return "\n".join([f"## {_markdown_text(table.title)}", "", lines, "", *notes, ""])


def markdown_rows(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    """Write a Markdown table, aligned so that it also reads well in a terminal."""
    lines = [[_markdown_text(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * (width - 1) + "-:"[i >= text_columns] for i, width in enumerate(widths)])
    pads = [str.ljust] * text_columns + [str.rjust] * (len(header) - text_columns)
    padded = ([pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)] for row in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _markdown_text(text: str) -> str:
    """Escape all markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def latex(table: ReportTable) -> str:
    """Write a booktabs table for each value of the first column, so that each fits a page."""
    columns = "l" * (table.text_columns - 1) + "r" * (len(table.header) - table.text_columns)
    lines = []
    for part, rows in groupby(table.rows, key=lambda row: row[0]):
        caption = _latex_text(" ".join([f"{table.title}: {part}.", *table.notes]))
        lines += [r"\begin{table*}", r"\centering\footnotesize", rf"\caption{{{caption}}}"]
        lines += [rf"\begin{{tabular}}{{{columns}}}", r"\toprule", _latex_row(table.header[1:]), r"\midrule"]
        lines += [_latex_row(row[1:]) for row in rows]
        lines += [r"\bottomrule", r"\end{tabular}", r"\end{table*}", ""]
    return "\n".join(lines)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex_text, cells)) + r" \\"


def _latex_text(text: str) -> str:
    return " ".join(text.split()).translate(str.maketrans(LATEX))


def csv_text(records: Sequence[Mapping[str, object]]) -> str:
    """Write records as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    file = io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(key for record in records for key in record)))
    writer.writeheader()
    writer.writerows({key: _cell(value) for key, value in record.items()} for record in records)
    return file.getvalue()


def _cell(value: object) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, 3) if isinstance(value, float) else value
