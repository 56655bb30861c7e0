"""Charades-STA's lines of text."""

import re
from collections.abc import Iterator

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.text_files import numbered_lines, read_span
from momentgraph.utils.errors import InputError

LAYOUT = "VIDEO START END##sentence"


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
            yield Annotation(fields[0], sentence, [read_span(fields[1], fields[2], LAYOUT, origin)], origin)
