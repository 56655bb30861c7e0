"""The one rule for spans that do not fit their video."""

import math
from dataclasses import replace

from momentgraph.datasets.records import Clip, Dataset, Query, Span

ORIGIN_SEPARATOR = "; "  # between the rows of a query's spans, where each span has its own


def check_spans(dataset: Dataset, rounding_seconds: float = 0.0) -> Dataset:
    """Drop spans that are reversed, empty or wholly outside the video, and clip the rest to it.

    Each change beyond `rounding_seconds` is listed in `problems`. A query left without a span is dropped.
    An event that ends where it starts is a point event, and marks the second that it lies in.
    """
    problems = list(dataset.problems)
    changes = []

    def fit(span: Span, item: Query | Clip, origin: str) -> Span | None:
        video = item.video
        duration = dataset.videos[video].duration_seconds or float("inf")
        if isinstance(item, Clip) and 0 <= span[0] == span[1] <= duration:
            second = math.floor(span[0]) - (span[0] == duration == int(span[0]))
            return float(second), min(second + 1.0, duration)
        start, end = max(span[0], 0.0), min(span[1], duration)
        subject = f"{origin or video}: span {span[0]:g} to {span[1]:g} s"
        if span[0] >= span[1]:
            changes.append((item.split, "empty_or_reversed"))
        elif span[1] > duration + rounding_seconds:
            changes.append((item.split, "ends_after_video"))
        if start >= end:
            reason = "does not end after it starts" if span[0] >= span[1] else f"lies outside {video}"
            problems.append(f"{subject} {reason}; dropped")
            return None
        if max(start - span[0], span[1] - end) > rounding_seconds:
            problems.append(f"{subject} reaches outside {video}; clipped to {start:g} to {end:g} s")
        return start, end

    queries = []
    for query in dataset.queries:
        rows = zip(query.spans, _origins(query), strict=True)
        kept = [(fitted, origin) for span, origin in rows if (fitted := fit(span, query, origin))]
        if (spans := tuple(span for span, _ in kept)) == query.spans:
            queries.append(query)
        elif spans:
            origins = dict.fromkeys(origin for _, origin in kept)
            queries.append(replace(query, spans=spans, origin=ORIGIN_SEPARATOR.join(origins)))
    clips = []
    for clip in dataset.clips:
        events = [(event, fit(event.span, clip, event.origin)) for event in clip.events]
        clips.append(
            replace(clip, events=tuple(dict.fromkeys(replace(e, span=span) for e, span in events if span)))
        )
    dataset = dataset.with_changes(changes)
    return replace(dataset, queries=tuple(queries), clips=tuple(clips), problems=tuple(problems))


def as_published(query: Query) -> Query:
    """Leave a query's spans unclipped. A reversed one becomes empty: no answer meets it, but it counts."""
    return replace(query, spans=tuple((start, max(start, end)) for start, end in query.spans))


def _origins(query: Query) -> list[str]:
    rows = query.origin.split(ORIGIN_SEPARATOR)
    return rows if len(rows) == len(query.spans) else [query.origin] * len(query.spans)
