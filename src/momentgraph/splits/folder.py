"""The folder that `momentgraph splits make` fills and `splits audit` reads, in the published layouts."""

import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from momentgraph.datasets.annotations import RECIPE, annotation_files, read_queries, read_rows
from momentgraph.datasets.records import Dataset
from momentgraph.splits.balance import video_durations
from momentgraph.splits.records import (
    COMPOSITIONAL_TESTS,
    NOVEL_COMPOSITION,
    NOVEL_WORD,
    TRAIN,
    VALIDATION,
    Novelty,
    Splits,
    in_order,
)
from momentgraph.splits.settings import SplitSettings
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import write_json, write_text
from momentgraph.utils.hashing import file_sha256

PUBLISHED_KINDS = {
    "verb-noun": "v-n",
    "adjective-noun": "a-n",
    "noun-noun": "n-n",
    "verb-adverb": "v-adv",
    "preposition-noun": "p-n",
}
LABEL_KEYS = {NOVEL_COMPOSITION: "novels", NOVEL_WORD: "news"}
OWN_NAMES = (*(f"{split}.json" for split in (TRAIN, VALIDATION, *COMPOSITIONAL_TESTS)), "shine", "report")


def split_files(dataset: Dataset, splits: Splits) -> Iterator[tuple[str, str]]:
    """Yield the relative path and text of each file. They are ASCII, as the published files are."""
    queries, durations = {query.id: query for query in dataset.queries}, video_durations(dataset)
    for split, ids in splits.members.items():
        ordered = sorted((queries[id] for id in ids), key=lambda q: (q.video, q.spans, q.sentence))
        entries, lines = dict[str, dict[str, Any]](), []
        for video, found in groupby(ordered, key=lambda query: query.video):
            own, duration = list(found), durations[video]
            sentences, windows = [query.sentence for query in own], [query.spans for query in own]
            entries[video] = {
                "sentences": sentences,
                "timestamps": [w[0] for w in windows],
                "duration": duration,
            }
            if max(map(len, windows)) > 1:  # the layout has room for one span; other readers ignore this key
                entries[video]["windows"] = windows
            if group := dataset.videos[video].group:
                entries[video]["group"] = group
            if split in LABEL_KEYS and splits.novelties:
                entries[video][LABEL_KEYS[split]] = [_label(splits.novelties[query.id]) for query in own]
            for position, query in enumerate(own):
                # SHINE finds text features by qid, so these must differ from the published "VIDEO_train_0".
                row = {"qid": f"{video}_regenerated_{split}_{position}", "query": query.sentence}
                lines.append(row | {"duration": duration, "vid": video, "relevant_windows": query.spans})
        yield f"{split}.json", json.dumps(entries) + "\n"
        yield f"shine/{split}.jsonl", "".join(json.dumps(line) + "\n" for line in lines)


def _label(novelties: Sequence[Novelty]) -> dict[str, list[Any]]:
    """Label a query as the published files do: {"v-n": [["pull", "horse"]]} or {"NOUN": ["soup"]}."""
    label = defaultdict(list)
    for kind, lemmas in novelties:
        label[PUBLISHED_KINDS.get(kind, kind)].append(lemmas if len(lemmas) > 1 else lemmas[0])
    return label


def read_corpus(paths: Sequence[Path], durations: Sequence[Path]) -> Dataset:
    """Read the annotations to split. Charades-STA's durations are also looked for beside its files."""
    sta_files = [file for file in annotation_files(paths) if file.suffix.lower() == ".txt"]
    beside = sorted({table for file in sta_files for table in file.parent.glob("Charades_v1_*.csv")})
    dataset = read_queries(paths, [*beside, *durations])
    if sta_files and not any(video.duration_seconds for video in dataset.videos.values()):
        raise InputError(
            f"{sta_files[0]} gives no durations; add --durations Charades_v1_train.csv "
            "--durations Charades_v1_test.csv, or any CSV with the columns id and length"
        )
    return dataset


def require_room(folder: Path, annotations: Sequence[Path]) -> None:
    """Refuse a folder in which we would overwrite files that are not ours."""
    if blocker := next((path for path in (folder, *folder.parents) if path.is_file()), None):
        raise InputError(f"{blocker} is a file; give --out a folder")
    taken = [folder / name for name in OWN_NAMES if (folder / name).exists()]
    if taken and not (folder / RECIPE).exists():
        raise InputError(f"{taken[0]} exists and was not made by this command; give --out another folder")
    if link := next((path for path in taken if path.is_symlink() and path.is_dir()), None):
        raise InputError(f"{link} is a link, which would lead out of {folder}; give --out another folder")
    for file in annotation_files(annotations):
        if any(file.resolve().is_relative_to(path.resolve()) for path in taken):
            raise InputError(f"{file} would be replaced by its own splits; give --out another folder")


def write_folder(
    folder: Path, dataset: Dataset, splits: Splits, settings: SplitSettings, annotations: Sequence[Path]
) -> None:
    sources = sorted((file.name, file_sha256(file)) for file in annotation_files(annotations))
    write_json(folder / RECIPE, {"settings": settings, "annotations": sources})
    write_text(folder / "report/problems.txt", "".join(f"{problem}\n" for problem in dataset.problems))
    for name, text in split_files(dataset, splits):
        write_text(folder / name, text)


def read_folder(folder: Path) -> tuple[Dataset, Splits]:
    """Read any folder of split files as it stands, with its leaks and bad spans."""
    dataset, members = read_rows([folder]), defaultdict(list)
    for query in dataset.queries:
        members[query.split or ""].append(query.id)
    source = "regenerated" if (folder / RECIPE).exists() else f"as found in {folder.resolve().name}"
    splits = Splits(source, {split: tuple(members[split]) for split in in_order(members)})
    if TRAIN not in members or not splits.tests:
        raise InputError(f"{folder} must hold a training and a test split, such as train.json and test.json")
    return dataset, splits
