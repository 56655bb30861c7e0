"""What a table must say about one model's scores."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remarks:
    notes: list[str]
    features_saw_test_videos: bool = False
