"""Choosing the annotation files, and the reader and split of each."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.activitynet import ActivityNet
from momentgraph.datasets.ave import Ave
from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.charades_sta import CharadesSta
from momentgraph.datasets.durations import is_duration_table, with_durations
from momentgraph.datasets.exports import refuse_export
from momentgraph.datasets.file_names import names_a_split, splits_by_name
from momentgraph.datasets.llp import Llp
from momentgraph.datasets.merging import Reading, merge_rows, split_name
from momentgraph.datasets.ov_avebench import OvAveBench
from momentgraph.datasets.qvhighlights import QVHighlights
from momentgraph.datasets.records import Dataset
from momentgraph.datasets.spans import check_spans
from momentgraph.datasets.table import Table
from momentgraph.datasets.text_files import read_head
from momentgraph.datasets.unav import UnAV
from momentgraph.media.names import list_files, media_suffix
from momentgraph.utils.errors import InputError
from momentgraph.utils.plugins import load_class

# A file goes to the first reader that recognises it, so the most general comes last.
READERS: dict[str, type[Reader]] = {
    "charades-sta": CharadesSta,
    "qvhighlights": QVHighlights,
    "activitynet": ActivityNet,
    "ov-avebench": OvAveBench,
    "ave": Ave,
    "llp": Llp,
    "unav-100": UnAV,
    "table": Table,
}

# Files that hold no annotations, even where their name has a split's in it.
DOCUMENT = re.compile(
    r"(?:readme|licen[cs]e|copying|citation|changelog)(?![a-z]).*|.*\.(?:md|rst|pdf|html|bib|py|sh|ipynb|dvc)",
    re.IGNORECASE,
)
BACKUP = re.compile(r".*(?:~|\.(?:bak|old|orig|zip|gz))", re.IGNORECASE)
RECIPE = "report/recipe.json"  # marks a folder as one that `splits make` wrote
SPLITS_MAKE_OUTPUTS = {"report", "shine"}


def read_queries(paths: Sequence[Path], durations: Sequence[Path] = ()) -> Dataset:
    """Read queries and fit their spans to the stated durations. `durations` are Charades' CSV files."""
    return check_spans(read_rows(paths, durations))


def read_rows(paths: Sequence[Path], durations: Sequence[Path] = ()) -> Dataset:
    """Read queries as the benchmarks publish them, bad spans included."""
    return read_annotations(paths, "grounding", durations=durations).require()


def read_sentences(paths: Sequence[Path], format: str | None = None) -> Dataset:
    """Read queries that need no times, in the order of their rows."""
    return read_annotations(paths, "grounding", format, needs_times=False).require()


def read_annotations(
    paths: Sequence[Path],
    task: str | None = None,
    format: str | None = None,
    durations: Sequence[Path] = (),
    *,
    needs_times: bool = True,
    needs_train: bool = True,
) -> Reading:
    """Read files, or folders of split files. `format` is a key of `READERS`, or `module:Class`."""
    readers, tables, unread = _open(paths, task, format)
    if not readers:
        raise InputError(f"no queries in {', '.join(map(str, paths))}; give files of sentences and spans")
    for reader in readers:
        reader.needs_times = needs_times
    reasons = {
        reader.path: why for reader in readers if len(readers) > 1 and (why := reader.reason_to_skip())
    }
    readers = [reader for reader in readers if reader.path not in reasons] or readers
    documents = [file for file in unread if file.is_file() and DOCUMENT.fullmatch(file.name)]
    reasons |= dict.fromkeys(unread, "it is no file named after a split")
    reasons |= dict.fromkeys(documents, "it holds no annotations")
    reasons |= {file: "it is a backup or an archive" for file in unread if BACKUP.fullmatch(file.name)}
    splits = splits_by_name([reader.path for reader in readers], needs_train)
    rows = [(reader, row) for reader in readers for row in _read(reader, splits.get(reader.path))]
    reading = merge_rows(rows, readers[0].task)
    if not (reading.dataset.items or reading.errors):
        raise InputError(f"no queries or events in {', '.join(map(str, paths))}")
    skipped = {path: f"{path} is not read, since {reason}" for path, reason in reasons.items()}
    left_out = dict.fromkeys(problem for reader in readers for problem in reader.problems)
    notes = tuple(dict.fromkeys(reader.note for reader in readers if reader.note))
    dataset = with_durations(reading.dataset, [*durations, *tables])
    if not needs_times:
        position = {row.origin: number for number, (_, row) in enumerate(rows)}
        in_order = sorted(dataset.queries, key=lambda query: position.get(query.origin, 0))
        dataset = replace(dataset, queries=tuple(in_order))
    dataset = replace(dataset, problems=(*skipped.values(), *left_out, *dataset.problems), notes=notes)
    return replace(reading, dataset=dataset, harmless=tuple(skipped[file] for file in documents))


def find_task(paths: Sequence[Path], format: str | None = None) -> str:
    return next((reader.task for reader in _open(paths, None, format)[0]), "grounding")


def annotation_files(paths: Sequence[Path]) -> list[Path]:
    """List the files that `paths` stand for. A folder stands for its files that are named after a split."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; give an annotation file or a folder of split files")
        if not (found := [file for file in _entries(path) if _is_read(file)] if path.is_dir() else [path]):
            raise InputError(f"{path} holds no split file, such as train.json; name the files themselves")
        files += found
    return list({file.resolve(): file for file in files}.values())


def _entries(folder: Path) -> list[Path]:
    """List a folder without hidden files, Excel's lock files, videos and the by-products of `splits make`."""
    made = SPLITS_MAKE_OUTPUTS if (folder / RECIPE).exists() else ()
    files = (file for file in list_files(folder) if not media_suffix(file) and not file.startswith("~$"))
    return [folder / name for name in sorted({file.partition("/")[0] for file in files}) if name not in made]


def _is_read(file: Path) -> bool:
    if not file.is_file() or DOCUMENT.fullmatch(file.name) or BACKUP.fullmatch(file.name):
        return False
    return names_a_split(file) or any(file.name in kind.file_names for kind in READERS.values())


def _open(
    paths: Sequence[Path], task: str | None, format: str | None
) -> tuple[list[Reader], list[Path], list[Path]]:
    """Return a reader for each file of rows, the tables of durations, and what a folder holds besides."""
    files = annotation_files(paths)
    tables = [file for file in files if is_duration_table(file)]
    kinds = {file: _reader_class(file, format) for file in files if file not in tables}
    listed = [entry for path in paths if path.is_dir() for entry in _entries(path) if entry not in files]
    others = {file.name: file for file in (*listed, *files)}

    def holds_rows(file: Path) -> bool:
        return not any(file.match(pattern) for kind in kinds.values() for pattern in kind.companions)

    readers = [kind(file, others=others) for file, kind in kinds.items() if holds_rows(file)]
    for reader in readers:
        reader.task = task or reader.find_task()
        if reader.task not in reader.tasks or reader.task != readers[0].task:
            raise InputError(f"{reader.path} holds no annotations for {readers[0].task}")
    return readers, tables, list(filter(holds_rows, listed))


def _reader_class(file: Path, format: str | None) -> type[Reader]:
    if format is None:
        refuse_export(file, head := read_head(file))
        by_content = (kind for kind in READERS.values() if kind.recognises(head))
        by_suffix = (kind for kind in READERS.values() if file.suffix.lower() in kind.suffixes)
        return next(by_content, None) or next(by_suffix, Table)
    kind = load_class(format) if ":" in format else READERS.get(format)
    if kind is None or not issubclass(kind, Reader):
        raise InputError(f"format {format!r} is neither {', '.join(READERS)} nor a Reader's module:Class")
    return kind


def _read(reader: Reader, file_split: str | None) -> Iterator[Annotation]:
    """Yield a file's rows. A row's split holds, unless the file's name refines it, as test_ood does."""
    for row in reader.read():
        own = split_name(row.split) if row.split else None
        is_refined = file_split and (not own or file_split.startswith(f"{own}_"))
        yield replace(row, split=file_split if is_refined else own)
