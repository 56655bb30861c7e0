"""Scoring a file of predictions against annotation files, without a workspace."""

import sys
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from momentgraph.datasets.annotations import read_annotations
from momentgraph.datasets.predictions import match_predictions, read_predictions
from momentgraph.datasets.records import Dataset
from momentgraph.datasets.spans import as_published, check_spans
from momentgraph.language.records import Parse
from momentgraph.report.results import Metrics
from momentgraph.splits.records import (
    COMPOSITIONAL_TESTS,
    GIVEN_VALIDATION,
    NOVEL_COMPOSITION,
    TRAIN,
    VALIDATION,
    Splits,
    in_order,
)
from momentgraph.tasks.grounding.scoring import QueryScorer

NOTES_SHOWN = 10


def score_file(
    predictions: Path,
    annotations: Sequence[Path],
    videos: Path | None,
    clip: bool,
    by_type: bool | None,
    format: str | None = None,
) -> tuple[Metrics, list[str]]:
    """Return the scores, in the shape of metrics.json, and what must be said of them."""
    given = read_predictions(predictions)
    annotated = read_annotations(annotations, "grounding", format, needs_train=False).require()
    # Before bad rows are dropped, so that their answers are not taken for unknown ones.
    answers = {
        name: np.reshape(own, (-1, 3)) for name, own in match_predictions(given, annotated.queries).items()
    }
    fitted = _fit_spans(annotated, videos, clip)
    members = defaultdict(list)
    for query in fitted.queries:
        members[query.split or "test"].append(query.id)
    if members.keys() == {TRAIN, VALIDATION}:  # as the `split` stage names it
        members[GIVEN_VALIDATION] = members.pop(VALIDATION)
    splits = Splits("given", {split: tuple(members[split]) for split in in_order(members)})
    usual = splits.tests or list(splits.members)[-1:]
    shown = [split for split, own in splits.members.items() if split in usual or answers.keys() & own]
    notes = [*annotated.notes, *annotated.problems[:NOTES_SHOWN]]
    if rest := [problem for problem in fitted.problems if problem not in notes]:
        notes.append(f"Rows or videos that were changed or dropped: {len(rest):,}, such as {rest[0]}.")
    typed = [
        split for split in splits.tests if (split in COMPOSITIONAL_TESTS if by_type is None else by_type)
    ]
    if NOVEL_COMPOSITION in typed and TRAIN not in members:
        notes.append(f"{NOVEL_COMPOSITION} has no types, since only the training split tells what is novel.")
        typed.remove(NOVEL_COMPOSITION)
    typed += [TRAIN, VALIDATION] * (NOVEL_COMPOSITION in typed)
    to_parse = {name for split in typed for name in splits.members.get(split, ())}
    sentences = [query.sentence for query in fitted.queries if query.id in to_parse]
    score = QueryScorer(fitted, splits, _parse(sentences) if sentences else {})
    return {split: score(split, answers).scores for split in shown}, notes


def _fit_spans(annotated: Dataset, videos: Path | None, clip: bool) -> Dataset:
    """Do to the true spans what `prepare` does."""
    if not clip:
        return replace(annotated, queries=tuple(map(as_published, annotated.queries)))
    if videos is None:
        return check_spans(annotated)
    from momentgraph.datasets.prepare import find_videos
    from momentgraph.datasets.videos import check_videos

    return check_videos(find_videos(annotated, videos), videos, "grounding")


def _parse(sentences: Sequence[str]) -> Mapping[str, Parse]:
    """Parse with spaCy, whose tree gives the types under every parser."""
    from momentgraph.language.parsing import parse_sentences
    from momentgraph.language.settings import ParserSettings

    # spaCy imports PyTorch wherever it can, which takes seconds, and our models do not use it.
    if "torch" not in sys.modules:
        sys.modules["torch"] = None  # type: ignore[assignment]
        try:
            import spacy  # noqa: F401
        finally:
            del sys.modules["torch"]
    return dict(zip(sentences, parse_sentences(sentences, ParserSettings()), strict=True))
