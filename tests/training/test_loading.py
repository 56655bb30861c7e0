from collections import Counter

import numpy as np
import pytest
import torch

from momentgraph.features.stream import Stream
from momentgraph.tasks import loading
from momentgraph.tasks.base import LazyRows
from momentgraph.tasks.loading import FeatureCache, padded
from tests.training.simulated_workspace import simulated_plan, train_stage

VIDEOS = np.arange(4 * 5 * 2, dtype=np.float32).reshape(4, 5, 2)
EACH = VIDEOS[0].nbytes


def stored(number, reads):
    def read():
        reads[number] += 1
        return VIDEOS[number]

    return LazyRows(read, range(5))


def test_a_video_is_copied_once_if_the_device_has_room_and_read_once_if_the_host_has(monkeypatch):
    reads, copies, device = Counter(), Counter(), torch.device("meta")

    def to_device(tensor, device):
        if tensor.is_cpu:
            copies[int(tensor[0, 0]) // 10] += 1
        return tensor.to(device)

    monkeypatch.setattr(loading, "to_device", to_device)
    videos, own = [stored(number, reads) for number in range(4)], FeatureCache(2 * EACH, 2 * EACH - 1)
    assert {own.stack(videos, device).device for _ in range(3)} == {device}
    assert (reads, copies) == ({0: 1, 1: 1, 2: 1, 3: 3}, {0: 1, 1: 1, 2: 3, 3: 3})


def test_pieces_share_their_videos_copy_and_its_room_returns_when_they_are_gone():
    cache, video = FeatureCache(0, EACH), stored(1, reads := Counter())
    expected = padded([VIDEOS[1], VIDEOS[1, 2:4], VIDEOS[1, 4:]])
    assert np.array_equal(cache.stack([video, video[1:4][1:], video[4:99]], torch.device("cpu")), expected)
    assert (reads, cache.room["host"]) == ({1: 1}, 0)
    del video
    assert cache.room["host"] == EACH


@pytest.mark.parametrize("model", ["hschg", "hschg-plus", "visa", "visa-plus"])
def test_where_features_lie_changes_no_byte(in_workspace, monkeypatch, model):
    plan, reads, on_grid = simulated_plan(model, (5, 125, 9, 7, 6, 8, 5, 9)), [], Stream.on_grid
    monkeypatch.setattr(Stream, "on_grid", lambda *both: reads.append(None) or on_grid(*both))

    def run(device_bytes, host_bytes):
        reads.clear()
        monkeypatch.setattr(
            FeatureCache, "for_training", lambda device: FeatureCache(device_bytes, host_bytes)
        )
        return train_stage(plan), len(reads)

    (expected, fewest), (mixed, some), (streamed, most) = run(2**20, 0), run(700, 1500), run(0, 0)
    assert expected == mixed == streamed
    assert 6 * (2 if plan.task == "events" else 1) == fewest < some < most
