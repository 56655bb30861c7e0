"""The protocol of annotation readers, and the record that they yield."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar

from momentgraph.datasets.records import Span
from momentgraph.utils.errors import InputError


@dataclass(frozen=True, slots=True)
class Annotation:
    """One row of a file. For events, a row without spans says that its class, if any, never occurs."""

    video: str  # a file's name, with or without its extension
    text: str  # the sentence, or the class
    spans: Sequence[Span]  # seconds from the video's start
    origin: str  # file and row, for messages
    split: str | None = None
    group: str | None = None
    duration_seconds: float = 0.0  # the video's, used where it cannot be measured
    faults: Sequence[str] = ()  # why the row cannot be read; all are reported together
    qid: int | str | None = None  # the query's own id, if the format has one


@dataclass
class Reader:
    """Reads one annotation file. A subclass needs only `read`."""

    path: Path
    task: str = ""  # "grounding" or "events"; set once `find_task` or the user has chosen
    others: Mapping[str, Path] = field(default_factory=dict)  # every file that was given, by name
    needs_times: bool = True  # false for queries that are only to be answered
    problems: list[str] = field(default_factory=list)  # where `read` lists the rows that it leaves out

    tasks: ClassVar[tuple[str, ...]] = ("grounding",)
    suffixes: ClassVar[tuple[str, ...]] = ()  # of its files, for those whose content no reader recognises
    file_names: ClassVar[tuple[str, ...]] = ()  # of its files that a folder stands for, though no split's
    companions: ClassVar[tuple[str, ...]] = ()  # patterns of the format's files that hold no rows
    is_benchmark: ClassVar[bool] = False  # names and repeated rows stay as published
    is_fixed_length: ClassVar[bool] = False  # the rows' duration holds, whatever the file's
    note: ClassVar[str] = ""  # what every table of results must say about these annotations

    @staticmethod
    def recognises(head: str) -> bool:
        """Whether a file that starts with this text is in the format."""
        return False

    def find_task(self) -> str:
        return self.tasks[0]

    def reason_to_skip(self) -> str | None:
        """Say why this file is not to be read along with the others, if so."""
        return None

    def companion(self, name: str) -> Path:
        """Find another of the format's files: among those given, or else beside this one."""
        if not (file := self.others.get(name, self.path.with_name(name))).is_file():
            raise InputError(f"{self.path} needs {name} beside it")
        return file

    def read(self) -> Iterable[Annotation]:
        raise NotImplementedError
