"""AVE's lines of text, with the splits of its makers' repository or of their download."""

import re
from collections.abc import Iterator

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.merging import keyword
from momentgraph.datasets.ov_avebench import CLIP_SECONDS
from momentgraph.datasets.text_files import numbered_lines, read_span
from momentgraph.utils.errors import InputError

LAYOUT = "class&VIDEO&quality&START&END"
ALL_ROWS = "Annotations.txt"
ORDERS = {split: f"{split}_order.h5" for split in ("train", "val", "test")}  # each lists rows, from 0


class Ave(Reader):
    tasks = ("events",)
    file_names = (ALL_ROWS,)
    companions = ("*.h5",)
    is_benchmark = is_fixed_length = True

    @staticmethod
    def recognises(head: str) -> bool:
        return bool(re.match(r"Category&VideoID&|[^&\n]+&[^&\s]+&\w*&[\d.]+&[\d.]+\s*(?:\n|$)", head))

    def reason_to_skip(self) -> str | None:
        is_repeated = self.path.name == ALL_ROWS and "trainSet.txt" in self.others
        return "trainSet.txt, valSet.txt and testSet.txt hold its rows" if is_repeated else None

    def read(self) -> Iterator[Annotation]:
        lines = [pair for pair in numbered_lines(self.path) if not pair[1].startswith("Category&VideoID&")]
        for (origin, line), split in zip(lines, self._splits(len(lines)), strict=True):
            if len(fields := line.strip().split("&")) != 5:
                raise InputError(f"{origin}: expected {LAYOUT}, not {line[:80]!r}")
            start, end = read_span(fields[3], fields[4], LAYOUT, origin)
            spans = [(start, end)] * (start != end)  # as 0&0, which marks no second
            yield Annotation(fields[1], keyword(fields[0]), spans, origin, split, None, CLIP_SECONDS)

    def _splits(self, count: int) -> list[str | None]:
        """Return each row's split, where the lists of rows are at hand."""
        from momentgraph.utils.hdf5 import check_dataset, open_hdf5

        first = ORDERS["train"]
        if self.path.name != ALL_ROWS or not (first in self.others or self.path.with_name(first).exists()):
            return [None] * count
        listed = []
        for split, name in ORDERS.items():
            with open_hdf5(path := self.companion(name)) as file:
                try:
                    check_dataset(file["order"], path)
                    listed += [(int(row), split) for row in file["order"][:]]
                except (KeyError, AttributeError, TypeError, ValueError, OSError, RuntimeError):
                    raise InputError(f"{path} holds no list of rows named `order`") from None
        if sorted(row for row, _ in listed) != list(range(count)):
            raise InputError(f"{', '.join(ORDERS.values())} do not list the {count} rows of {self.path} once")
        return [split for _, split in sorted(listed)]
