"""The table between two markers of a Markdown page. The page is the only record of earlier runs."""

import math
import re
from dataclasses import dataclass

import numpy as np

from benchmarks.speed.sides import Timing
from momentgraph.utils.files import write_text

BEGIN, END = "<!-- begin: written by benchmarks.speed -->", "<!-- end: written by benchmarks.speed -->"
HEADER = (
    "| Feature | Input | Through | Peer | Ours, s | Peer, s | Speed-up | Ours, GB | Peer, GB "
    "| Share of the limit, in GFLOP/s | Waiting | Agreement |\n" + "|---" * 4 + "|--:" * 8 + "|"
)
# The page opens with the largest input of each of these, through Python.
LEADING = ("imagebind", "siglip2", "xclip", "i3d", "detr", "clap", "hschg", "visa", "locate", "parsing")
OWNER = re.compile(r"[|-] `([\w-]+)`")


@dataclass(frozen=True)
class Row:
    input: str
    interface: str
    ours: Timing
    peer: str = ""
    theirs: Timing | None = None
    agreement: str = ""
    flops: float = 0
    limit: float = 0  # FLOP/s
    waiting_share: float | None = None

    def cells(self):
        ours, theirs = self.ours, self.theirs
        return [
            self.input,
            self.interface,
            self.peer if theirs else "",
            _figure(ours.seconds),
            _figure(theirs.seconds) + "†" * theirs.is_scaled if theirs else "",
            _figure(theirs.seconds / ours.seconds, 2) + "†" * theirs.is_scaled if theirs else "",
            _memory(ours),
            _memory(theirs) if theirs else "",
            f"{self.flops / ours.seconds / self.limit:.0%} of {self.limit / 1e9:,.0f}" if self.limit else "",
            "" if self.waiting_share is None else f"{self.waiting_share:.1%}",
            self.agreement,
        ]


def _figure(value, digits=3):
    return f"{value:,.{max(0, digits - 1 - math.floor(math.log10(value)))}f}"


def _our_seconds(row):
    return float(row.split(" | ")[4].replace(",", ""))


def _memory(timing):
    return f"{timing.peak_gb:.2f}" + (f" + {timing.gpu_peak_gb:.2f}" if timing.gpu_peak_gb else "")


def counted(count, noun):
    return f"{count:,} {noun}{'s' * (count != 1)}"


def lowest_cosine(ours, theirs):
    """Of two lists of (rows, width) arrays. The peer's may cover only the first part."""
    if theirs is None:
        return ""
    first, second = (np.concatenate(own, dtype=np.float64) for own in (ours[: len(theirs)], theirs))
    lengths = np.linalg.norm(first, axis=1) * np.linalg.norm(second, axis=1)
    return f"cosine {((first * second).sum(axis=1) / lengths).min():.5f}"


class Table:
    """Keeps the page's rows and notes if they were measured under the same caption."""

    def __init__(self, page, caption, features):
        self.page, self.caption = page, caption
        self.lines = {feature: [] for feature in features}
        earlier = self._parts()[1].strip().splitlines()
        for line in earlier if earlier[:1] == [caption] else ():
            if (owner := OWNER.match(line)) and owner[1] in self.lines:
                self.lines[owner[1]].append(line)

    def replace(self, feature, rows_and_notes):
        self.lines[feature] = [
            f"- `{feature}`: {own}"
            if isinstance(own, str)
            else f"| `{feature}` | {' | '.join(own.cells())} |"
            for own in rows_and_notes
        ]
        before, _, after = self._parts()
        write_text(self.page, f"{before}{BEGIN}\n\n{self._folded()}\n{END}{after}")

    def text(self, features, without=()):
        lines = [line for feature in features for line in self.lines[feature] if line not in without]
        rows, notes = ("".join(f"{line}\n" for line in lines if line[0] == mark) for mark in "|-")
        return f"{HEADER}\n{rows}\n{notes}"

    def _folded(self):
        in_python = ([row for row in self.lines.get(name, ()) if " | Python | " in row] for name in LEADING)
        leading = [max(rows, key=_our_seconds) for rows in in_python if rows]
        fold = "<details><summary>Small inputs, commands, stages and the other features</summary>"
        rest = f"{fold}\n\n{self.text(self.lines, leading)}\n</details>"
        return "\n".join([self.caption, "", HEADER, *leading, "", rest, ""])

    def _parts(self):
        """What stands before, between and after the markers. A page without them gets them at its end."""
        before, _, rest = (self.page.read_text("utf-8") if self.page.exists() else "").partition(BEGIN)
        inside, found, after = rest.partition(END)
        if rest and not found:
            raise SystemExit(f"{self.page} lacks the line {END}")
        return before, inside, after or "\n"
