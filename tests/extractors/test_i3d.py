import numpy as np
import pytest
import torch

from momentgraph.extractors.base import load_extractor
from momentgraph.extractors.catalogue import I3dSettings
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.vocabularies import kinetics_actions
from momentgraph.features.runner import prepared_rows
from momentgraph.media.source import Source
from momentgraph.utils.errors import InputError
from support.i3d import features_and_logits
from support.media import grey, write_media


@pytest.mark.parametrize("frames", [32, 9])
def test_features_and_actions_equal_the_plain_network_on_a_real_clip(random_i3d, shared_data, frames):
    encoder = Encoder(I3dSettings(weights=str(random_i3d), precision="float32", frames=frames), "actions")
    _, row = next(
        prepared_rows(Source(shared_data / "grounding_clips" / "3MSZA.mp4"), encoder.tower, 32 / 24)
    )
    features, logits = features_and_logits(
        torch.load(random_i3d), torch.tensor(row).movedim(-1, 0)[None] / 127.5 - 1
    )
    np.testing.assert_allclose(ours := encoder([row]), features, atol=1e-4)
    np.testing.assert_allclose(
        encoder.extractor.labeller("actions").score(ours), logits.softmax(1), atol=1e-5
    )


def test_a_row_holds_its_own_32_frames_and_a_short_one_repeats_its_last(tmp_path):
    source = Source(write_media(tmp_path / "a.mkv", [grey(7 * n) for n in range(35)], rate=24, codec="ffv1"))
    rows = [row for _, row in prepared_rows(source, load_extractor(I3dSettings()).tower("visual"), 32 / 24)]
    assert np.round(np.concatenate(rows).mean(axis=(1, 2, 3)) / 7).tolist() == [*range(35), *[34] * 29]


def test_the_actions_are_in_the_order_of_the_published_logits(shared_data):
    published = (shared_data / "annotations" / "vocab" / "kinetics400_labels.txt").read_text().splitlines()
    assert list(kinetics_actions()) == published


def test_the_charades_checkpoint_is_refused(random_i3d, tmp_path):
    head = {"logits.conv3d.weight": torch.zeros(157, 1024, 1, 1, 1), "logits.conv3d.bias": torch.zeros(157)}
    torch.save(torch.load(random_i3d) | head, tmp_path / "rgb_charades.pt")
    with pytest.raises(InputError, match=r"2 misshapen.*rgb_imagenet\.pt"):
        load_extractor(I3dSettings(weights=str(tmp_path / "rgb_charades.pt"))).tower("visual").build()
