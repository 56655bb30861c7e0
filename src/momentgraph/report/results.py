"""What a table needs to know of one run, and what the run left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from momentgraph.datasets.records import Dataset
from momentgraph.metrics.paired import Outcome

Metrics = dict[str, dict[str, dict[str, float]]]  # by split, then by group of items, then by name

VIDEOS_NAMED = 10  # below a table; the page names them all


@dataclass(frozen=True)
class Result:
    model: str
    metrics: Metrics
    outcomes: dict[str, dict[str, Outcome]]  # by split, then by item
    parameters: int
    features: dict[str, str]  # each role's identity
    features_saw_test_videos: bool
    notes: list[str]
    failed: dict[str, str] = field(default_factory=dict)  # why extraction gave a video no features
    data_notes: list[str] = field(default_factory=list)  # the `notes` that even the shortest table gives
    selection_metric: str = ""  # the validation score by which an epoch is chosen
    is_imported: bool = False  # a file of predictions, which has neither seeds nor known parameters


def with_failures(annotated: Dataset, failed: Mapping[str, str]) -> Dataset:
    """Mark the videos that failed in extraction, as if the data set's check had found them."""
    videos = {name: replace(annotated.videos[name], problem=reason) for name, reason in failed.items()}
    complaints = [video.complaint for video in videos.values()]
    return replace(annotated, videos=annotated.videos | videos, problems=(*complaints, *annotated.problems))


def problem_notes(annotated: Dataset) -> list[str]:
    """Write the notes below a table, so that neither a miss nor a dropped row goes unexplained."""
    unusable = [video.complaint for video in annotated.videos.values() if video.problem]
    notes = []
    if unusable:
        rest = len(unusable) - VIDEOS_NAMED
        named = [*unusable[:VIDEOS_NAMED], *[f"and {rest:,} more on the report page"] * (rest > 0)]
        notes.append(f"Unusable videos, {len(unusable):,} of {len(annotated.videos):,}: {'; '.join(named)}.")
    if others := len(set(annotated.problems).difference(unusable)):
        notes.append(f"Rows or videos that were changed or dropped: {others:,}. The report page lists them.")
    return notes
