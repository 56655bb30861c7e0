"""Tables as Markdown, LaTeX and CSV. Names come from users' files, and stay text in each."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
# What pdfLaTeX sets without a package, once accents are taken apart from their letters.
PDFLATEX_LETTER = re.compile(
    "[ -~ßæÆøØœŒłŁ°·\u00d7\u2013\u2014\u2018\u2019\u201c\u201d\u2026]"
    "|[A-Za-z][\u0300-\u0303\u0308]|[Cc]\u0327"
)
LINE_CHARACTERS = 116  # of a table in footnote size, across both columns of a paper
PAGE_ROWS = 42


class Best(str):
    """A cell that holds the best figure among those it is compared with, and is set in bold."""


@dataclass(frozen=True)
class ReportTable:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int  # the first ones, set flush left
    notes: Sequence[str] = ()
    spanners: Sequence[str] = ()  # for each column, the start of its heading, which neighbours may share


def markdown(table: ReportTable) -> str:
    lines = markdown_rows(table.header, table.rows, table.text_columns)
    notes = [f"- {_markdown_text(note)}" for note in table.notes]
    return "\n".join([f"## {_markdown_text(table.title)}", "", lines, "", *notes, ""])


def markdown_rows(header: Sequence[str], rows: Iterable[Sequence[str]], text_columns: int) -> str:
    """Write a Markdown table, aligned so that it also reads well in a terminal."""
    lines = [[_markdown_cell(cell) for cell in row] for row in (header, *rows)]
    widths = [max(3, *map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * (width - 1) + "-:"[i >= text_columns] for i, width in enumerate(widths)])
    pads = [str.ljust] * text_columns + [str.rjust] * (len(header) - text_columns)
    padded = ([pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)] for row in lines)
    return "\n".join(f"| {' | '.join(cells)} |" for cells in padded)


def _markdown_cell(cell: str) -> str:
    return f"**{_markdown_text(cell)}**" if isinstance(cell, Best) else _markdown_text(cell)


def _markdown_text(text: str) -> str:
    """Escape all markup. An underscore inside a word is none."""
    return re.sub(r"[\\`*\[\]<>|&~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", " ".join(text.split()))


def latex(table: ReportTable) -> str:
    """Write a booktabs table. One that is too wide or too long for a page is continued in another."""
    lines, notes = list[str](), table.notes
    for columns in _column_parts(table):
        for first in range(0, len(table.rows), PAGE_ROWS):
            caption = " ".join([f"{table.title}{', continued' * bool(lines)}.", *notes])
            lines += [r"\begin{table*}[tp]", r"\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
            lines += [rf"\caption[]{{{_latex_text(caption)}}}"]
            lines += [*_tabular(table, columns, table.rows[first : first + PAGE_ROWS]), r"\end{table*}", ""]
            notes = ()
    return "\n".join(lines)


def _headings(table: ReportTable) -> list[tuple[str, str]]:
    """Split each column's heading into its spanner and the rest."""
    spanners = table.spanners or [""] * len(table.header)
    return [(top, whole.removeprefix(f"{top}, ")) for top, whole in zip(spanners, table.header, strict=True)]


def _column_parts(table: ReportTable) -> list[list[int]]:
    """Divide the columns so that each part fits a line. Each repeats the columns of text."""
    headings, text = _headings(table), list(range(table.text_columns))
    cells = zip([rest for _, rest in headings], *table.rows, strict=True)
    widths = [2 + max(len(cell.replace(" ± ", "±")) for cell in column) for column in cells]
    parts = [text]
    for _, together in groupby(range(len(text), len(widths)), key=lambda at: headings[at][0] or at):
        columns = list(together)
        if parts[-1] != text and sum(widths[at] for at in parts[-1] + columns) > LINE_CHARACTERS:
            parts.append(text)
        parts[-1] = parts[-1] + columns
    return parts


def _tabular(table: ReportTable, columns: Sequence[int], rows: Sequence[Sequence[str]]) -> Iterator[str]:
    tops, header = zip(*(_headings(table)[at] for at in columns), strict=True)
    yield rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * (len(columns) - table.text_columns)}}}"
    yield r"\toprule"
    if any(tops):
        spanners, rules, last = [], "", 0
        for top, run in groupby(tops):
            first, last = last + 1, last + len(list(run))
            spanners.append(rf"\multicolumn{{{last - first + 1}}}{{c}}{{{_latex_text(top)}}}")
            rules += rf"\cmidrule(lr){{{first}-{last}}}" * bool(top)
        yield " & ".join(spanners) + rf" \\ {rules}"
    yield _latex_row(header)
    # With several columns of text, the first names a block of rows.
    for _, block in groupby(rows, key=lambda row: table.text_columns > 1 and row[0]):
        yield r"\midrule"
        yield from (_latex_row([row[at] for at in columns]) for row in block)
    yield from (r"\bottomrule", r"\end{tabular}")


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex_cell, cells)) + r" \\"


def _latex_cell(cell: str) -> str:
    text, _, deviation = (_latex_text(part) for part in cell.partition(" ± "))
    text = rf"\textbf{{{text}}}" if isinstance(cell, Best) else text
    return rf"{text}{{\scriptsize$\pm${deviation}}}" if deviation else text


def _latex_text(text: str) -> str:
    return "".join(map(_latex_character, " ".join(unicodedata.normalize("NFC", text).split())))


def _latex_character(character: str) -> str:
    """Escape a character. One that pdfLaTeX would stop at becomes its code there, and stays in XeLaTeX."""
    if character in LATEX or PDFLATEX_LETTER.fullmatch(unicodedata.normalize("NFD", character)):
        return LATEX.get(character, character)
    code = f"(U+{ord(character):04X})"
    return rf"\ifdefined\Umathchar {character}\else{code}\fi{{}}" if character.isprintable() else code


def csv_text(records: Sequence[Mapping[str, object]], decimals: int | None = 3) -> str:
    """Write records as CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    file = io.StringIO()
    writer = csv.DictWriter(file, list(dict.fromkeys(key for record in records for key in record)))
    writer.writeheader()
    writer.writerows({key: _cell(value, decimals) for key, value in record.items()} for record in records)
    return file.getvalue()


def _cell(value: object, decimals: int | None) -> object:
    if isinstance(value, str) and value.lstrip().startswith(("=", "+", "-", "@")):
        return f"'{value}"
    return round(value, decimals) if isinstance(value, float) and decimals else value
