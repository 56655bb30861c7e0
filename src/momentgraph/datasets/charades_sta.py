"""Charades-STA's lines of text, and the Charades tables that hold its videos' durations."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

from pydantic import FiniteFloat, TypeAdapter

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.text_files import Seconds, check_text, expecting, numbered_lines, read_head
from momentgraph.utils.errors import InputError

LAYOUT = "VIDEO START END##sentence"
TIMES, LENGTH = TypeAdapter(dict[str, FiniteFloat]), TypeAdapter(dict[str, Seconds])


class CharadesSta(Reader):
    suffixes = (".txt",)
    is_benchmark = True

    @staticmethod
    def recognises(head: str) -> bool:
        return bool(re.match(r"\S+\s+[\d.]+\s+[\d.]+\s*##", head))

    def read(self) -> Iterator[Annotation]:
        for origin, line in numbered_lines(self.path):
            moment, marks, sentence = line.partition("##")
            if not marks or len(fields := moment.strip().rsplit(maxsplit=2)) != 3:
                raise InputError(f"{origin}: expected {LAYOUT}, not {line[:80]!r}")
            with expecting(LAYOUT, origin):
                start, end = TIMES.validate_python({"start": fields[1], "end": fields[2]}).values()
            yield Annotation(fields[0], sentence, [(start, end)], origin)


def is_duration_table(path: Path) -> bool:
    columns = (
        set(next(csv.reader(read_head(path).splitlines()), [])) if path.suffix.lower() == ".csv" else set()
    )
    return {"id", "length"} <= columns and not {"sentence", "label", "start"} & columns


def read_durations(path: Path) -> dict[str, float]:
    """Seconds by video, from Charades_v1_train.csv or Charades_v1_test.csv."""
    layout, durations = "the columns id and length (seconds)", {}
    check_text(path)
    with path.open(encoding="utf-8-sig") as file:
        table = csv.DictReader(file)
        try:
            for row in table:
                with expecting(layout, f"{path} line {table.line_num}"):
                    durations[row["id"]] = LENGTH.validate_python({"length": row["length"]})["length"]
        except (csv.Error, KeyError) as error:
            raise InputError(f"{path} line {table.line_num}: {error!r}. Expected {layout}") from None
    return durations
