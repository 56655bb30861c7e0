"""Several classes at once, in the truth and in the scores."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.datasets.prepare import prepare_dataset
from momentgraph.datasets.records import Event
from momentgraph.metrics.detection import dcase_event_f1, frame_average_precision
from momentgraph.metrics.events import score_overlapping, score_videos, summarise
from momentgraph.tasks.events.examples import scored_segments, segment_targets
from momentgraph.tasks.events.scoring import class_means, class_scores, video_scores
from tests.events.generated import CLASSES, answered_clips


def labels(events, seconds=4, classes="ab"):
    events = [Event(label, (start, end)) for label, start, end in events]
    targets = segment_targets(events, scored_segments(seconds, 1), list(classes))
    return " ".join("".join(sorted(np.array(list(classes))[row])) or "-" for row in targets)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([("a", 0, 4), ("b", 1, 3)], "a ab ab a"),
        ([("a", 0, 4), ("b", 2.1, 2.2)], "a a ab a"),
        ([("a", 0, 1.6), ("b", 1.4, 3)], "a ab b -"),
        ([("a", 0, 1.6), ("b", 1.6, 3)], "a a b -"),
        ([("b", 0, 1.5), ("a", 1.5, 3)], "b b a -"),
    ],
)
def test_a_segment_holds_every_class_that_overlaps_in_it(events, expected):
    assert labels(events) == labels(events[::-1], classes="ba") == expected


def test_the_reported_overlap_keeps_both_events(shared_data, tmp_path):
    header, *rows = (shared_data / "reported_inputs" / "overlapping.csv").read_text().splitlines()
    (tmp_path / "a.csv").write_text("\n".join([f"{header},duration", *(f"{row},10" for row in rows)]))
    for clip in prepare_dataset([tmp_path / "a.csv"], None, "events").clips:
        assert segment_targets(clip.events, scored_segments(10, 1), ["bell", "wind"]).sum(0).tolist() == [
            10,
            6,
        ]


def test_labelling_six_hours_takes_little_memory():
    events = [Event("ab"[number % 2], (2.0 * number, 2.0 * number + 3)) for number in range(10_799)]
    tracemalloc.start()
    targets = segment_targets(events, scored_segments(21_600, 1), ["a", "b"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20e6 and targets.sum() == 3 * len(events)


@given(st.lists(st.lists(st.tuples(*[st.integers(0, 3)] * 2), min_size=1), min_size=1, max_size=4))
def test_without_overlap_the_benchmarks_scores_are_exactly_as_for_class_ids(videos):
    ids = [[np.array(video)[:, side] for video in videos] for side in (0, 1)]
    flags = ([video[:, None] == np.arange(3) for video in side] for side in ids)
    assert score_overlapping(*flags)[:, :3].tolist() == score_videos(*ids).tolist()


def all_scores(clips, classes):
    return summarise(video_scores(clips)) | class_means(class_scores(clips, classes).values())


KEYS = "llp_seg llp_eve frame_map event_map event_map_0.5 event_map_0.9 dcase_seg dcase_eve"
# From AVVP-ECCV20 at fde5611, scikit-learn 1.9.1, ActionFormer at 61ea7eb and sed_eval 0.2.1, on these clips.
MAKERS = [
    [53.169582, 51.027778, 85.354283, 42.918858, 44.797497, 15.733092, 71.304105, 20.059076],
    [74.292557, 72.548611, 90.651602, 48.274826, 54.006765, 12.438847, 82.226209, 27.203621],
    [66.431817, 62.256944, 89.655646, 50.733054, 55.920713, 16.532534, 76.827518, 29.028725],
    [67.796468, 64.840278, 91.580897, 47.864677, 48.002624, 10.068377, 76.303904, 22.499926],
    [65.951644, 65.520833, 93.963828, 53.183167, 59.173025, 24.114283, 83.135557, 27.666988],
    [70.226364, 68.125, 92.344118, 55.886714, 56.516049, 31.701172, 84.370848, 28.019315],
]


@pytest.mark.parametrize("seed", range(len(MAKERS)))
def test_the_scores_are_those_of_their_makers_code(seed):
    scores = all_scores(answered_clips(seed), CLASSES)
    assert [scores[key] for key in KEYS.split()] == pytest.approx(MAKERS[seed], abs=1e-5)


def test_renaming_classes_or_reordering_anything_changes_no_score():
    clips = [replace(own, scores=own.scores.round()) for own in answered_clips(0)]  # with many ties
    names, changed = dict(zip(CLASSES, "zyxw", strict=True)), []
    for own in reversed(clips):
        events = tuple(replace(event, label=names[event.label]) for event in reversed(own.clip.events))
        targets = segment_targets(events, own.times, list("wxyz"))
        changed.append(
            replace(own, clip=replace(own.clip, events=events), targets=targets, scores=own.scores[:, ::-1])
        )
    assert all_scores(changed, list("wxyz")) == pytest.approx(all_scores(clips, CLASSES), abs=1e-9)


def test_the_events_of_a_video_without_an_answer_are_missed():
    (clip,) = [own for own in answered_clips(0) if own.clip.events][:1]
    clip = replace(clip, clip=replace(clip.clip, events=(Event("a", (2, 5)),)))
    targets = segment_targets(clip.clip.events, clip.times, CLASSES)
    perfect = replace(clip, targets=targets, scores=targets - 0.5)
    scores = all_scores([perfect, replace(perfect, scores=None)], CLASSES)
    assert [scores.pop("dcase_seg"), scores.pop("dcase_eve")] == pytest.approx([200 / 3] * 2)
    assert set(scores.values()) == {50}


def test_a_constant_score_has_the_precision_of_chance():
    assert frame_average_precision(np.zeros(8), np.arange(8) < 2) == 0.25


def test_dcases_events_are_matched_so_that_most_find_a_partner():
    predicted, true = np.array([[0, 10, 1], [0, 7.0, 1]]), np.array([[0, 8.5], [0, 11]])
    assert dcase_event_f1([(predicted, true)]) == 1
