"""OV-AVEBench's annotations, and its download of frames and WAV files."""

import csv
import json
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from momentgraph.datasets.base import Annotation, Reader
from momentgraph.datasets.records import Dataset, Video
from momentgraph.datasets.text_files import check_text, read_json_text
from momentgraph.media.source import frame_files
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import content_sha256, digest
from momentgraph.utils.intervals import runs_by_class

META, LABELS = "ovave_dataset_meta.csv", "released_ovavel_dataset_anno.json"
CLIP_SECONDS = 10


class OvAveBench(Reader):
    """Every clip counts as ten seconds, as in the benchmark, though some raw videos are shorter."""

    tasks = ("events",)
    file_names = (META,)
    companions = (LABELS, "ovave_*_categories.csv")
    is_benchmark = is_fixed_length = True

    @staticmethod
    def recognises(head: str) -> bool:
        return {"vid_name", "cls_name", "split"} <= set(head.partition("\n")[0].split(","))

    def read(self) -> Iterator[Annotation]:
        check_text(self.path)
        labels = self.companion(LABELS)
        try:
            flags = json.loads(read_json_text(labels))
            with self.path.open(encoding="utf-8-sig", newline="") as file:
                for number, row in enumerate(csv.DictReader(file), 2):
                    runs = runs_by_class(json.loads(flags[row["vid_name"]]["label"]))[1]
                    spans = [(float(start), float(end)) for start, end in runs]
                    origin = f"{self.path.name} row {number}"
                    yield Annotation(
                        row["vid_name"], row["cls_name"], spans, origin, row["split"], None, CLIP_SECONDS
                    )
        except (ValueError, KeyError, TypeError, RecursionError, csv.Error) as error:
            raise InputError(
                f"{self.path} and {LABELS} are not OV-AVEBench's annotations ({error!r})"
            ) from None


def is_preprocessed(folder: Path) -> bool:
    return all(any(folder.glob(f"*/{part}")) for part in ("video", "audio"))


def locate_preprocessed(dataset: Dataset, folder: Path) -> Dataset:
    """`<split>/video/<class>/<id>/` holds ten frames, and `<split>/audio/<class>/<id>.wav` the sound."""
    frames = {path.name: path for path in folder.glob("*/video/*/*") if path.is_dir()}
    sounds = {path.stem: path for path in folder.glob("*/audio/*/*.wav")}

    def locate(video: Video) -> Video:
        if video.id not in frames or video.id not in sounds:
            return replace(
                video, problem="has no WAV file" if video.id in frames else "has no folder of frames"
            )
        pictures, sound = frames[video.id], sounds[video.id]
        if (count := len(frame_files(pictures))) != CLIP_SECONDS:
            return replace(video, problem=f"has {count} frames, not {CLIP_SECONDS}")
        file, sound_file = (path.relative_to(folder).as_posix() for path in (pictures, sound))
        sha256 = digest([content_sha256(pictures), content_sha256(sound)])
        return replace(video, file=file, sound_file=sound_file, sha256=sha256)

    return replace(dataset, videos={name: locate(video) for name, video in dataset.videos.items()})
