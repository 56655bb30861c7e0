"""Videos that are far longer than their moments are trained on and answered in windows."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph.features.stream import Stream
from momentgraph.models.base import build_model
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.windows import window_length
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from momentgraph.training.loop import train
from momentgraph.utils.intervals import time_grid
from support.examples import WIDTHS, queries, unit


def brief_moments(durations, seed):
    """Queries that show for three seconds, among scenes of noise."""
    random, found = np.random.default_rng(seed), []
    for query, seconds in zip(queries([10] * len(durations), seed), durations, strict=True):
        rows, start = (
            random.normal(0, 0.15, (seconds, len(query.sentence))),
            int(random.integers(seconds - 3)),
        )
        rows[start : start + 3] += query.sentence
        times, frames = time_grid(seconds, 1), unit(rows)
        blank = Stream(times, np.ones((seconds, 1), np.float32), np.zeros((seconds, 1), np.int32))
        stores = {"visual": {"v": Stream(times, frames)}, "actions": {"v": blank}, "objects": {"v": blank}}
        found.append(replace(query, footage=Footage("v", seconds, stores), spans=((start, start + 3),)))
    return found


@pytest.mark.parametrize(
    ("lengths", "seconds"),
    [([4] * 10, 128), ([40] * 10, 128 * 40 / 8), ([4] * 9 + [600] * 2, 900)],
    ids=["short moments are not pooled", "long ones keep eight segments", "the longest still fit"],
)
def test_the_window_follows_the_moments(lengths, seconds):
    examples = [replace(queries([10])[0], spans=((5, 5 + length),)) for length in lengths]
    assert window_length(examples, segment_seconds=1, max_segments=128) == seconds


def test_a_training_window_holds_the_moment_at_its_own_time():
    examples = brief_moments([200] * 4 + [12], seed=0)
    loader, starts = build_model(VisaPlusSettings(max_segments=24), WIDTHS).training_loader(examples), set()
    for _ in range(8):
        batch = loader.collate(examples)
        assert batch.durations.tolist() == [24] * 4 + [12]
        for query, rows, inside in zip(examples, batch.streams["visual"], batch.inside, strict=True):
            own = query.footage.stream("visual").values[slice(*query.spans[0])]
            assert torch.equal(rows[inside > 0], torch.from_numpy(own))
        starts.add(float(batch.spans.states[0, 0, 0]))
    assert len(starts) > 1


@pytest.mark.parametrize("durations", [[300] * 12, [300] + [20] * 11], ids=["long", "mixed"])
def test_brief_moments_are_found_in_long_videos(make_task, tmp_path, durations):
    named = {f"query {n}": query for n, query in enumerate(brief_moments([*durations, 20, 300], seed=0))}
    splits = {"train": dict([*named.items()][:-2]), "val": dict([*named.items()][-2:])}
    settings = VisaPlusSettings(max_segments=24, epochs=1, steps_per_epoch=20, learning_rate=0.01, members=1)
    model = train(settings, make_task(splits), seed=0)
    save_model(tmp_path / "model", model, 0, Provenance({}, {}), InferenceSettings(20, 300, {}, {}))
    test = brief_moments([600, 20, 600, 600], seed=1)
    answers = ModelFolder(tmp_path / "model").load().predict(test)
    np.testing.assert_allclose([answer[0, :2] for answer in answers], [q.spans[0] for q in test], atol=1)
