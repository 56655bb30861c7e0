import os
import pickle
import subprocess
from pathlib import Path

import numpy as np
import pytest
import torch
from torch.nn import functional

from momentgraph.extractors.catalogue import FasterRcnnSettings
from momentgraph.extractors.common import detectron2_worker as faster_rcnn_worker
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.faster_rcnn import Detector, read_arrays, read_pickled_arrays
from momentgraph.utils.environments import DETECTRON2
from momentgraph.utils.errors import InputError
from support.examples import raw_rows

RUN_PARTS = """
import runpy, sys, numpy as np, torch
folder = sys.argv[2]
model, _ = runpy.run_path(sys.argv[1])["start"](f"{folder}/weights.npz", "cpu", 2)
picture, region = map(torch.from_numpy, np.load(f"{folder}/inputs.npz").values())
with torch.no_grad():
    np.savez(f"{folder}/outputs.npz", model.backbone.stem(picture), model.roi_heads.res5(region))
"""


def test_the_stems_pool_and_res5_are_caffes(faster_rcnn, tmp_path):
    arrays = read_arrays(Path(faster_rcnn["weights"]), "")
    picture, region = 50 * torch.randn(1, 3, 62, 58), torch.randn(1, 1024, 14, 14)
    np.savez(tmp_path / "weights.npz", **arrays)
    np.savez(tmp_path / "inputs.npz", picture, region)
    subprocess.run(
        [DETECTRON2.python(), "-I", "-c", RUN_PARTS, faster_rcnn_worker.__file__, tmp_path], check=True
    )
    stem, res5 = np.load(tmp_path / "outputs.npz").values()

    def layer(x, name, **options):
        keys = "weight", "norm.running_mean", "norm.running_var", "norm.weight", "norm.bias"
        weight, *norm = (torch.from_numpy(arrays[f"{name}.{key}"]) for key in keys)
        return functional.batch_norm(functional.conv2d(x, weight, **options), *norm)

    # The stock pool would give 16 x 15, and the stock res5 7 x 7.
    assert (stem.shape, res5.shape) == ((1, 64, 15, 14), (1, 2048, 14, 14))
    convolved = layer(picture, "backbone.stem.conv1", stride=2, padding=3).relu()
    np.testing.assert_allclose(stem, functional.max_pool2d(convolved, 3, 2, ceil_mode=True), atol=1e-4)
    for name in (f"roi_heads.res5.{block}" for block in range(3)):
        inner = layer(layer(region, f"{name}.conv1").relu(), f"{name}.conv2", padding=2, dilation=2).relu()
        shortcut = layer(region, f"{name}.shortcut") if name.endswith("0") else region
        region = (shortcut + layer(inner, f"{name}.conv3")).relu()
    np.testing.assert_allclose(res5, region, atol=1e-4)


def test_scores_carry_the_right_names(faster_rcnn, tmp_path):
    checkpoint = pickle.loads(Path(faster_rcnn["weights"]).read_bytes())
    line = faster_rcnn["labels"].read_text().splitlines().index("refrigerator,fridge")
    checkpoint["model"]["roi_heads.box_predictor.cls_score.bias"][[line, 1600]] = 40, 41  # and the background
    (tmp_path / "fridge.pkl").write_bytes(pickle.dumps(checkpoint))
    encoder = Encoder(
        FasterRcnnSettings(**faster_rcnn | {"weights": str(tmp_path / "fridge.pkl")}), "objects"
    )
    row = encoder.tower.prepare(frames := raw_rows(encoder.tower, 1)[0])
    scores = encoder([row])
    assert (row.shape, scores.shape) == ((96, 128, 3), (1, 1600))
    np.testing.assert_allclose(row.mean(axis=(0, 1))[::-1], np.mean(frames[0], axis=(0, 1)), atol=1)
    assert encoder.extractor.labeller("objects").vocabulary[scores.argmax()] == "refrigerator"


def test_a_cpu_build_on_a_gpu_machine_is_an_error(faster_rcnn):
    with pytest.raises(InputError, match="momentgraph setup detectron2 --cuda"):
        Detector(FasterRcnnSettings(**faster_rcnn))._start("cuda")


def test_other_weights_are_refused(faster_rcnn, tmp_path):
    (tmp_path / "other.pkl").write_bytes(pickle.dumps({"model": {"fpn.weight": np.zeros(3)}}))
    with pytest.raises(InputError, match=r"\d+ missing.*1 unexpected, such as fpn\.weight"):
        Detector(FasterRcnnSettings(weights=str(tmp_path / "other.pkl")))._start("cpu")


@pytest.mark.parametrize("protocol", [2, 3, 4, 5])
def test_a_pickle_gives_arrays_and_runs_nothing(tmp_path, protocol):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    path = tmp_path / "a.pkl"
    path.write_bytes(pickle.dumps({"model": {"a": np.arange(3.0)}}, protocol))
    assert read_pickled_arrays(path, "")["a"].tolist() == [0, 1, 2]
    path.write_bytes(pickle.dumps({"model": {"a": MakesFolder()}}, protocol))
    with pytest.raises(InputError, match="not a detectron2 checkpoint of plain arrays"):
        read_pickled_arrays(path, "")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("is_zip", [False, True])
def test_the_hub_s_pytorch_copy_gives_the_pickle_s_weights(tmp_path, monkeypatch, is_zip):
    used = {"backbone.stem.conv1.weight": torch.rand(2, 3), "backbone.stem.conv1.norm.bias": torch.rand(2)}
    unused = {
        "backbone.stem.conv1.norm.num_batches_tracked": torch.tensor(0),
        "proposal_generator.anchor_generator.cell_anchors.0": torch.rand(12, 4),
        "roi_heads.box_predictor.fc_attr.weight": torch.rand(2, 2),
    }
    torch.save(used | unused, tmp_path / "pytorch_model.bin", _use_new_zipfile_serialization=is_zip)
    (tmp_path / "a.pkl").write_bytes(
        pickle.dumps({"model": {k: v.numpy() for k, v in (used | unused).items()}})
    )
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file, revision: tmp_path / file)
    for weights in (
        "unc-nlp/frcnn-vg-finetuned",
        tmp_path,
        tmp_path / "pytorch_model.bin",
        tmp_path / "a.pkl",
    ):
        arrays = read_arrays(FasterRcnnSettings(weights=str(weights)).weights_path(), "")
        assert {k: v.tolist() for k, v in arrays.items()} == {k: v.tolist() for k, v in used.items()}


def test_absent_weights_name_their_address_and_the_ways_out(tmp_path):
    with pytest.raises(InputError, match=r"nlp\.cs\.unc\.edu/models/.*unc-nlp/frcnn-vg-finetuned.*detr"):
        FasterRcnnSettings(weights=str(tmp_path / "absent.pkl")).weights_id()
