"""What every parser produces."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Frame:
    """A predicate and its arguments, each as lower-cased words.

    A sentence without a verb gets one frame whose predicate is empty.
    """

    predicate: tuple[str, ...]
    arguments: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Parse:
    """One sentence. `words` are lower-cased and hold no punctuation; there is at least one frame."""

    words: tuple[str, ...]
    frames: tuple[Frame, ...]
