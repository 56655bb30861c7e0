"""Tables that give the videos' durations apart from the annotations: Charades' CSV and DCASE's TSV."""

import csv
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import TypeAdapter

from momentgraph.datasets.records import Dataset
from momentgraph.datasets.text_files import Seconds, check_text, expecting, read_head
from momentgraph.media.names import video_id
from momentgraph.utils.errors import InputError

LENGTH = TypeAdapter(dict[str, Seconds])
ROW_COLUMN = re.compile(r"sentence|label|start|begin|onset|\b(?:from|in)\b", re.IGNORECASE)


def is_duration_table(path: Path) -> bool:
    if _is_dcase(path):
        return True
    header = read_head(path).partition("\n")[0] if path.suffix.lower() == ".csv" else ""
    columns = {name.strip('"') for name in header.split(",")}
    return {"id", "length"} <= columns and not ROW_COLUMN.search(header)


def _is_dcase(path: Path) -> bool:
    return read_head(path).startswith("filename\tduration\n")


def read_durations(path: Path) -> dict[str, float]:
    """Read each video's seconds."""
    separator, video, length = ("\t", "filename", "duration") if _is_dcase(path) else (",", "id", "length")
    layout, durations = f"the columns {video} and {length} (seconds)", {}
    check_text(path)
    with path.open(encoding="utf-8-sig") as file:
        table = csv.DictReader(file, delimiter=separator, restval="")
        try:
            for row in table:
                with expecting(layout, f"{path} line {table.line_num}"):
                    durations[video_id(row[video])] = LENGTH.validate_python({length: row[length]})[length]
        except (csv.Error, KeyError) as error:
            raise InputError(f"{path} line {table.line_num}: {error!r}. Expected {layout}") from None
    return durations


def with_durations(dataset: Dataset, tables: Sequence[Path]) -> Dataset:
    if not tables:
        return dataset
    seconds = {video.id: video.duration_seconds for video in dataset.videos.values()}
    for table in tables:
        seconds |= read_durations(table)
    missing = [video for video in dataset.videos if not seconds[video]]
    # DCASE gives durations for some of its splits only.
    if missing and not all(map(_is_dcase, tables)):
        raise InputError(
            f"{len(missing)} videos, such as {missing[0]}, are not in {', '.join(map(str, tables))}; "
            "Charades-STA needs both Charades_v1_train.csv and Charades_v1_test.csv"
        )
    videos = {name: replace(video, duration_seconds=seconds[name]) for name, video in dataset.videos.items()}
    return replace(dataset, videos=videos)
