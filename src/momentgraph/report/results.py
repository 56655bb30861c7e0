"""All that a table needs to know of one seed of one model."""

from dataclasses import dataclass, field

from momentgraph.metrics.paired import Outcome

Metrics = dict[str, dict[str, dict[str, float]]]  # by split, then by group of items, then by name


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
