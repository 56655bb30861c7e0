"""Grounding annotations in any supported format, as one data set."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets import benchmarks
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.datasets.spans import check_spans
from momentgraph.datasets.table import read_table
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

READERS = {
    ".txt": benchmarks.read_charades_sta,
    ".json": benchmarks.read_captions,
    ".jsonl": benchmarks.read_windows,
}

# ActivityNet's val_1 and val_2 describe the same videos, so neither can select models for the other:
# both keep their names, which makes them test splits.
SPLIT_NAMES = ("train", "val_1", "val_2", "val", "test_trivial", "novel_composition", "novel_word", "test")
SPLIT_IN_NAME = re.compile(rf"(?<![a-z])({'|'.join(SPLIT_NAMES)})(?![a-z])")


def read_queries(paths: Sequence[Path], durations: Sequence[Path] = ()) -> Dataset:
    """Checked queries from files, or folders of split files. `durations` are Charades' CSV files."""
    return check_spans(read_rows(paths, durations))


def read_rows(paths: Sequence[Path], durations: Sequence[Path] = ()) -> Dataset:
    """The rows as the benchmarks publish them, bad spans included."""
    files = list({file.resolve(): file for file in annotation_files(paths)}.values())
    tables = [file for file in files if benchmarks.is_charades_table(file)]
    files = [file for file in files if file not in tables]
    # A lone test or validation file is a corpus to be split, not one side of a split.
    named = any(_split_in_name(file) == "train" for file in files)
    dataset = _merge([_read_file(file, _split_in_name(file) if named else None) for file in files])
    dataset = _without_empty_sentences(dataset)
    if not dataset.queries:
        raise InputError(f"no queries in {', '.join(map(str, paths))}; give files of sentences and spans")
    return _with_durations(dataset, [*durations, *tables])


def annotation_files(paths: Sequence[Path]) -> list[Path]:
    """The files that `paths` stand for. Of a folder, only the files named after a split are read."""
    files = []
    for path in paths:
        if not path.exists():
            raise InputError(f"{path} does not exist; give an annotation file or a folder of split files")
        files += _split_files(path) if path.is_dir() else [path]
    return files


def is_table(file: Path) -> bool:
    """Spreadsheets save tab-separated text as .txt, which is also the ending of Charades-STA's files."""
    if file.suffix.lower() == ".txt":
        limits.check_file(file, limits.TEXT_FILE)
        with file.open("rb") as opened:
            content = opened.read(limits.LINE.most)
        return b"\t" in content and b"##" not in content
    return file.suffix.lower() not in READERS


def _split_files(folder: Path) -> list[Path]:
    visible = sorted(folder.glob("[!.]*"))
    files = [file for file in visible if file.suffix.lower() in (*READERS, ".csv") and _split_in_name(file)]
    if not files:
        raise InputError(f"{folder} holds no split file, such as train.json; name the files themselves")
    return files


def _split_in_name(file: Path) -> str | None:
    names = SPLIT_IN_NAME.findall(file.stem.lower().replace("-", "_"))
    return names[-1] if names else None


def _read_file(file: Path, split: str | None) -> Dataset:
    dataset = read_table(file, task="grounding") if is_table(file) else READERS[file.suffix.lower()](file)
    queries = tuple(replace(query, split=query.split or split) for query in dataset.queries)
    return replace(dataset, queries=queries)


def _merge(parts: Sequence[Dataset]) -> Dataset:
    return Dataset(
        _merge_videos(video for part in parts for video in part.videos.values()),
        tuple(_numbered(query for part in parts for query in part.queries)),
        problems=tuple(problem for part in parts for problem in part.problems),
        notes=tuple(dict.fromkeys(note for part in parts for note in part.notes)),
    )


def _numbered(queries: Iterable[Query]) -> Iterator[Query]:
    """Ids come from content, and the benchmarks repeat some rows, so a repeat gets a number."""
    uses = Counter[str]()
    for query in sorted(queries, key=lambda query: (query.id, query.split or "", query.spans)):
        uses[query.id] += 1
        yield query if uses[query.id] == 1 else replace(query, id=f"{query.id}-{uses[query.id]}")


def _merge_videos(videos: Iterable[Video]) -> dict[str, Video]:
    """Files may round a duration differently. The longest stands, whatever the order of the files."""
    merged: dict[str, Video] = {}
    for video in videos:
        known = merged.get(video.id, video)
        if known.group and video.group and known.group != video.group:
            raise InputError(f"{video.id} is in the groups {known.group} and {video.group}; give it one")
        duration = max(known.duration_seconds, video.duration_seconds)
        merged[video.id] = replace(known, duration_seconds=duration, group=known.group or video.group)
    return dict(sorted(merged.items()))


def _without_empty_sentences(dataset: Dataset) -> Dataset:
    queries, problems = [], list(dataset.problems)
    for query in dataset.queries:
        if any(map(str.isalnum, query.sentence)):
            queries.append(query)
        else:
            problems.append(f"{query.origin}: the sentence is empty; dropped")
    return replace(dataset, queries=tuple(queries), problems=tuple(problems))


def _with_durations(dataset: Dataset, tables: Sequence[Path]) -> Dataset:
    seconds = {video.id: video.duration_seconds for video in dataset.videos.values()}
    for table in tables:
        seconds |= benchmarks.read_charades_durations(table)
    if tables and (missing := [video for video in dataset.videos if not seconds[video]]):
        raise InputError(
            f"{len(missing)} videos, such as {missing[0]}, are not in {', '.join(map(str, tables))}; "
            "Charades-STA needs both Charades_v1_train.csv and Charades_v1_test.csv"
        )
    videos = {name: replace(video, duration_seconds=seconds[name]) for name, video in dataset.videos.items()}
    return replace(dataset, videos=videos)
