"""Answering a table of queries with a trained model, as the `evaluate` stage would."""

import json
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import cast

from numpy.typing import NDArray

from momentgraph.datasets.annotations import annotation_files, read_sentences
from momentgraph.datasets.prepare import find_videos
from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.datasets.videos import check_videos
from momentgraph.extractors.catalogue import ImportedSettings
from momentgraph.extractors.settings import LABEL_ROLES, ModelSource, Role
from momentgraph.features.importing import import_features, with_archive_durations
from momentgraph.features.store import StreamStore
from momentgraph.inference.loading import LoadedModel, from_folder
from momentgraph.media.source import Source
from momentgraph.report.markup import csv_text
from momentgraph.tasks.base import footage_by_id
from momentgraph.training.folder import ModelCard, ModelFolder
from momentgraph.utils.errors import InputError, bullet_list
from momentgraph.utils.files import write_text
from momentgraph.utils.progress import console


def predict_file(
    queries: Path,
    model: Path,
    videos: Path | None,
    features: Sequence[str],
    out: Path,
    copies: Sequence[str] = (),
    trusted: Sequence[str] = (),
) -> None:
    """Write an answer for every query. One whose video cannot be read gets no spans, and is listed."""
    if out.suffix.lower() not in WRITERS:
        raise InputError(f"cannot write {out}; end its name in .jsonl, for QVHighlights' format, or in .csv")
    if out.is_dir() or out.resolve() in map(Path.resolve, annotation_files([queries])):
        raise InputError(f"{out} is a folder, or holds the queries; give --out another name")
    dataset, card = read_sentences([queries]), ModelFolder(model, trusted).card
    if card.task != "grounding":
        raise InputError(f"{model} holds a model for {card.task}; ask it with `momentgraph events`")
    loaded = from_folder(model, copies, trusted, _archives(model, card, features, videos))
    dataset = _with_durations(dataset, loaded, videos)
    usable = {name: video for name, video in dataset.videos.items() if not video.problem}
    failed = {name: video.complaint for name, video in dataset.videos.items() if video.problem}
    with TemporaryDirectory() as scratch:
        stores = {
            name: _store(loaded, card, name, usable, videos, Path(scratch, str(number)))
            for number, name in enumerate(loaded.streams if usable else ())
        }
        failed |= {name: f"{name} {why}" for own in stores.values() for name, why in own.index.failed.items()}
        if not (answerable := [query for query in dataset.queries if query.video not in failed]):
            raise InputError(bullet_list(f"No video of {queries} can be read:", [*failed.values()], 5))
        answers = _answer(loaded, answerable, usable, stores)
    write_text(out, WRITERS[out.suffix.lower()](dataset.queries, answers))
    if problems := [*failed.values(), *dataset.problems]:
        console.print(bullet_list("Left without an answer:", problems, 10))
    console.print(f"Answered {len(answers):,} of {len(dataset.queries):,} queries in {out}.")


def _archives(
    model: Path, card: ModelCard, features: Sequence[str], videos: Path | None
) -> dict[str, list[Path]]:
    """Give each imported stream its archives. A bare path serves the first, and those that shared it."""
    own = card.inference.extractors
    imported = sorted(
        (name for name in own if own[name].name == "imported"), key=lambda name: name != "visual"
    )
    if not videos and (computed := [name for name in own if name not in imported]):
        raise InputError(
            f"{model} computes its {computed[0]} features with {own[computed[0]].name}; give --videos"
        )
    if features and own and not imported:
        raise InputError(f"{model} was trained on no imported features; leave --features out")
    given = defaultdict(list)
    for text in features:
        stream, _, path = text.partition("=")
        given[stream if stream in imported else ""].append(
            Path(path if stream in imported else text).expanduser()
        )
    shared = [name for name in imported if own[name].checksum == own[imported[0]].checksum]
    archives = {name: given[name] or given[""] * (name in shared) for name in imported}
    if lacking := [name for name in imported if not archives[name]]:
        option = "PATH" if lacking[0] in shared else f"{lacking[0]}=PATH"
        raise InputError(f"{model} was trained on imported {lacking[0]} features; give --features {option}")
    return archives


def _with_durations(dataset: Dataset, loaded: LoadedModel, folder: Path | None) -> Dataset:
    """Find each video's length as `prepare` does: measured, or stated, or else from its rows."""
    found = replace(dataset, queries=())
    if folder:
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder; give --videos the folder that holds the videos")
        found = find_videos(found, folder)
    elif (visual := loaded.imported.get("visual")) and visual.step_seconds:
        found = with_archive_durations(found, visual)
    elif not any(video.duration_seconds for video in found.videos.values()):
        raise InputError("Nothing tells how long the videos are. Add a `video duration` column, or --videos.")
    return replace(dataset, videos=check_videos(found, folder, "grounding").videos)


def _store(
    loaded: LoadedModel,
    card: ModelCard,
    name: str,
    videos: Mapping[str, Video],
    folder: Path | None,
    out: Path,
) -> StreamStore:
    """Encode or import one stream, as the `extract` stage does."""
    settings, role = loaded.streams[name], cast(Role, loaded.roles[name])
    if isinstance(settings, ImportedSettings):
        import_features(settings, role, {video.id: video.duration_seconds for video in videos.values()}, out)
        _check_fit(settings, card, name, store := StreamStore(out))
        return store
    from momentgraph.features.extraction import Extraction

    assert folder and isinstance(settings, ModelSource)
    Extraction(settings, role).write({v.id: Source(folder / str(v.file)) for v in videos.values()}, out)
    return StreamStore(out)


def _check_fit(settings: ImportedSettings, card: ModelCard, name: str, store: StreamStore) -> None:
    """Refuse an archive that cannot be of the kind that the model learnt from."""
    paths, trained = ", ".join(map(str, settings.paths)), card.provenance.features[name].weights
    if store.index.identity.weights == trained:
        return
    if name not in LABEL_ROLES and store.width != card.widths.get(name):
        raise InputError(
            f"The rows of {paths} are {store.width} wide, and the model's {name} features "
            f"{card.widths.get(name)}. If those were several archives joined, repeat --features for each."
        )
    for order in permutations(settings.paths[:4]):
        if settings.model_copy(update={"path": order}).weights_id() == trained:
            raise InputError(f"The model joins its archives in the order {', '.join(map(str, order))}.")
    console.print(
        f"{paths} is not the archive that the model was trained on. Its shape fits, but the answers mean "
        f"something only if the same encoder made it: one trained on {', '.join(settings.trained_on)}."
    )


def _answer(
    loaded: LoadedModel,
    queries: Sequence[Query],
    videos: Mapping[str, Video],
    stores: Mapping[str, StreamStore],
) -> dict[str, NDArray]:
    from momentgraph.inference.grounding import Locator  # loads PyTorch

    footage = footage_by_id({name: video.duration_seconds for name, video in videos.items()}, stores)
    labels = {name: store.index.vocabulary for name, store in stores.items() if store.index.vocabulary}
    ordered = sorted(queries, key=lambda query: (query.video, query.id))  # so that a video is read once
    ranked = Locator(loaded).rank_all([(footage[query.video], query.sentence) for query in ordered], labels)
    return {query.id: spans for query, spans in zip(ordered, ranked, strict=True)}


def _name(query: Query) -> int | str:
    return query.id if query.qid is None else query.qid


def _spans(query: Query, answers: Mapping[str, NDArray]) -> list[list[float]]:
    return [span.tolist() for span in answers.get(query.id, ())]


def _submission(queries: Sequence[Query], answers: Mapping[str, NDArray]) -> str:
    lines = (
        {"qid": _name(q), "query": q.sentence, "vid": q.video, "pred_relevant_windows": _spans(q, answers)}
        for q in queries
    )
    return "".join(f"{json.dumps(line)}\n" for line in lines)


def _table(queries: Sequence[Query], answers: Mapping[str, NDArray]) -> str:
    """Give each span a row, and a query without any one row without times."""
    rows: list[dict[str, object]] = []
    for query in queries:
        named = {"qid": _name(query), "video": query.video, "sentence": query.sentence}
        named |= dict.fromkeys(["rank", "start", "end", "score"], "")
        rows += [
            {**named, "rank": rank, "start": start, "end": end, "score": score}
            for rank, (start, end, score) in enumerate(_spans(query, answers), 1)
        ] or [{**named}]
    return csv_text(rows, decimals=None)


WRITERS = {".jsonl": _submission, ".csv": _table}
