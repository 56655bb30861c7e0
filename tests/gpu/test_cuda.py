"""What `make test-gpu` runs. It needs no download, DVC, PyAV or spaCy."""

import numpy as np
import pytest
import torch

from momentgraph.device import pick_device
from momentgraph.events.settings import FineTunedSettings, HschgSettings
from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.encoder import Encoder
from momentgraph.grounding.settings import VisaAsslSettings, VisaPlusSettings, VisaSettings
from momentgraph.params.sections import MODELS
from momentgraph.training.folder import Provenance, load_model, save_model
from tests.support.examples import clips, queries, raw_rows, trained

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CPU = torch.device("cpu")
TOWERS = [("imagebind", "audio"), ("clap", "audio"), ("detr", "objects")]
TOWERS += [(name, "visual") for name in ("imagebind", "xclip", "clip", "i3d")]
TRAINED = [FineTunedSettings(epochs=2), HschgSettings(epochs=2), VisaSettings(epochs=2)]
TRAINED += [VisaAsslSettings(epochs=2, aligned_start=True, span_from="spread"), VisaPlusSettings(epochs=2)]


@pytest.fixture(autouse=True)
def automatic_device(monkeypatch):
    monkeypatch.delenv("MOMENTGRAPH_DEVICE")


def encode(encoder, rows):
    return encoder([encoder.tower.prepare(row) for row in rows])


def lowest_cosine(first, second):
    return float(torch.cosine_similarity(torch.from_numpy(first), torch.from_numpy(second)).min())


def test_cuda_is_picked_by_itself():
    assert pick_device().type == "cuda"


@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.99999), ("auto", 0.999)])
@pytest.mark.parametrize(("name", "role"), TOWERS)
def test_features_agree_with_the_cpu_and_ignore_their_batch(request, name, role, precision, cosine):
    weights = str(request.getfixturevalue("random_i3d" if name == "i3d" else f"tiny_{name}"))
    settings = EXTRACTORS[name](weights=weights, precision=precision)
    encoder = Encoder(settings, role)
    rows = raw_rows(encoder.tower, 7)
    vectors = encode(encoder, rows)
    reference = Encoder(EXTRACTORS[name](weights=weights, precision="float32"), role, CPU)
    assert lowest_cosine(vectors, encode(reference, rows)) >= cosine
    assert np.array_equal(encode(Encoder(settings, role), rows[4:]), vectors[4:])


def test_text_agrees_with_the_cpu_and_ignores_its_batch(tiny_xclip):
    settings, texts = EXTRACTORS["xclip"](weights=str(tiny_xclip)), ["dog", "cat", "a longer sentence"]
    vectors = Encoder(settings, "text").encode_texts(texts)
    assert lowest_cosine(vectors, Encoder(settings, "text", CPU).encode_texts(texts)) >= 0.999
    assert np.array_equal(Encoder(settings, "text").encode_texts(texts[1:]), vectors[1:])


@pytest.mark.parametrize("settings", TRAINED, ids=lambda settings: settings.name)
def test_training_repeats_bit_for_bit_and_the_model_runs_on_a_cpu(tmp_path, settings):
    examples = (clips if settings.task == "events" else queries)([5, 10, 14, 30] * 20)
    provenance = Provenance({}, {})
    for run in ("first", "second"):
        model = trained(settings, examples, device=pick_device())
        save_model(tmp_path / run, model, settings, 0, provenance)
    assert len({(tmp_path / run / "weights.safetensors").read_bytes() for run in ("first", "second")}) == 1
    answers = load_model(tmp_path / "second", MODELS, provenance).predict(examples), model.predict(examples)
    if settings.task == "grounding":  # the least likely spans are near ties, which rounding may reorder
        answers = [[answer[0] for answer in side] for side in answers]
    np.testing.assert_allclose(*map(np.concatenate, answers), atol=1e-3)
