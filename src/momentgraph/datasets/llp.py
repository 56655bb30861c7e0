"""LLP's tables: each split's clips with their classes, and the times of what is heard and what is seen."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.merging import keyword
from momentgraph.datasets.ov_avebench import CLIP_SECONDS
from momentgraph.datasets.records import Span
from momentgraph.datasets.text_files import numbered_lines, read_span
from momentgraph.utils.errors import InputError
from momentgraph.utils.intervals import runs_by_class

HEARD, SEEN = "AVVP_eval_audio.csv", "AVVP_eval_visual.csv"
CLASSES, TIMES = ("filename", "event_labels"), ("filename", "onset", "offset", "event_labels")

Seconds = dict[tuple[str, str], set[int]]  # by clip and class


class Llp(Reader):
    """An event is where a class is both heard and seen. Training clips have classes, but no times."""

    tasks = ("events",)
    companions = (HEARD, SEEN, "AVVP_dataset_full.csv")
    is_benchmark = is_fixed_length = True
    note = (
        "LLP's training clips have no times, so each of their classes covers the whole clip. "
        "Scores are for events that are both heard and seen: LLP's Audio-Visual column."
    )

    @staticmethod
    def recognises(head: str) -> bool:
        return bool(re.match(r"filename\tevent_labels\s+[\w-]{11}_\d+_\d+\t", head))

    def read(self) -> Iterator[Annotation]:
        is_training = "train" in self.path.stem.lower()
        clips = list(_rows(self.path, CLASSES))
        events = {} if is_training else self._events({clip for _, (clip, _) in clips})
        for origin, (clip, labels) in clips:
            spans = {_class(label): [(0.0, CLIP_SECONDS)] * is_training for label in labels.split(",")}
            for label, own in (spans | events.get(clip, {})).items():
                yield Annotation(clip, label, own, origin, None, clip[:11], CLIP_SECONDS)

    def _events(self, clips: set[str]) -> dict[str, dict[str, list[Span]]]:
        heard, seen = self._seconds(HEARD, clips), self._seconds(SEEN, clips)
        events = defaultdict[str, dict[str, list[Span]]](dict)
        for (clip, label), seconds in heard.items():
            both = seconds & seen.get((clip, label), set())
            runs = runs_by_class([int(second in both) for second in range(CLIP_SECONDS)])[1]
            events[clip][label] = [(float(start), float(end)) for start, end in runs]
        return {clip: {label: own for label, own in found.items() if own} for clip, found in events.items()}

    def _seconds(self, name: str, clips: set[str]) -> Seconds:
        """Read which seconds each class fills. The table serves the other splits too."""
        known = {
            clip
            for other, path in self.others.items()
            if other.startswith("AVVP_") and other.endswith("_pd.csv")
            for _, (clip, _) in _rows(path, CLASSES)
        }
        seconds: Seconds = defaultdict(set)
        for origin, (clip, onset, offset, label) in _rows(self.companion(name), TIMES):
            start, end = read_span(onset, offset, ", ".join(TIMES), origin)
            if clip in clips and start < end:
                seconds[clip, _class(label)] |= {s for s in range(CLIP_SECONDS) if int(start) <= s < int(end)}
            elif clip in clips:
                self.problems.append(f"{origin}: span {start:g} to {end:g} s marks no second; dropped")
            elif clip not in known:
                self.problems.append(f"{origin}: {clip} is in no split that was given; dropped")
        return seconds


def _class(label: str) -> str:
    return keyword(label.replace("_", " "))


def _rows(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[str, list[str]]]:
    for number, (origin, line) in enumerate(numbered_lines(path)):
        cells = line.rstrip().split("\t")
        if len(cells) != len(columns) or not (number or tuple(cells) == columns):
            raise InputError(f"{origin}: expected {', '.join(columns)} between tabs, not {line[:80]!r}")
        if number:
            yield origin, cells
