import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import load_file

from momentgraph import extract, open_features
from momentgraph.features.importing import import_features
from momentgraph.features.text import TextEncoder, embed_texts
from momentgraph.pipeline.loading import load_plans
from momentgraph.pipeline.plan import find_extractor
from momentgraph.pipeline.stamps import all_stamps
from momentgraph.utils.errors import InputError
from support.hub_models import save_sentence_transformer
from support.workspace import write_params

TEXTS = ["A Dog", "cat", "waves break on the shore", "x" * 60]


def words(folder):
    return {"base": "sentence-transformer", "weights": str(folder), "precision": "float32"}


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_mean_tokens": True, "pooling_mode_max_tokens": False}, lambda x: x.mean(0)),
        ({"pooling_mode_cls_token": True}, lambda x: x[0]),
        ({"pooling_mode": "max"}, lambda x: x.amax(0)),
        ({"pooling_mode": ["lasttoken"]}, lambda x: x[-1]),
    ],
)
@torch.no_grad()
def test_it_equals_each_text_run_alone_through_the_checkpoint_s_modules(tmp_path, pooling, pool):
    save_sentence_transformer(tmp_path, pooling)
    model, dense = (
        transformers.BertModel.from_pretrained(tmp_path),
        load_file(tmp_path / "2_Dense/model.safetensors"),
    )
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path)
    pooled = torch.stack([pool(model(torch.tensor([tokenizer.encode(t.lower())]))[0][0]) for t in TEXTS])
    expected = torch.nn.functional.normalize(
        (pooled @ dense["linear.weight"].T + dense["linear.bias"]).tanh()
    )
    encoder = TextEncoder(find_extractor("words", {"words": words(tmp_path)}))
    np.testing.assert_allclose(encoder(TEXTS), expected, atol=1e-5)
    assert [encoder.fits("x" * length) for length in (60, 61)] == [True, False]


def test_unknown_modules_are_refused_and_every_module_counts_in_the_checksum(tmp_path):
    settings = find_extractor("words", {"words": words(save_sentence_transformer(tmp_path))})
    before = settings.weights_id()
    (tmp_path / "1_Pooling/config.json").write_text(json.dumps({"pooling_mode_weightedmean_tokens": True}))
    assert settings.weights_id() != before
    with pytest.raises(InputError, match="weightedmean"):
        embed_texts(TEXTS, settings)


def test_imported_features_with_a_text_side_give_labels(tmp_path):
    frames = {"base": "imported", "path": tmp_path, "trained_on": ["WIT"], "text": "words", "objects": TEXTS}
    entries = {"words": words(save_sentence_transformer(tmp_path / "words")), "frames": frames}
    settings = find_extractor("frames", entries)
    np.save(tmp_path / "a.npy", 3 * embed_texts(TEXTS, settings.text_encoder)[[2, 0]])
    import_features(settings, "objects", {"a": 2.0}, tmp_path / "out" / "objects")
    assert open_features(tmp_path / "out")["a"]["objects"][:, 0].tolist() == [TEXTS[2], TEXTS[0]]
    np.save(tmp_path / "a.npy", np.ones((2, 5)))
    with pytest.raises(InputError, match=r"are 5 wide, but the texts of .* are 16"):
        import_features(settings, "objects", {"a": 2.0}, tmp_path / "out" / "objects")


@pytest.mark.parametrize(
    ("name", "entry", "expected"),
    [("xclip", {}, False), ("sentence-transformer", {}, True), ("clip", {"multilingual": True}, True)],
)
def test_a_text_side_says_whether_it_is_multilingual(name, entry, expected):
    assert find_extractor(name, {name: entry}).is_multilingual == expected


def test_it_is_no_extractor_of_videos(tmp_path):
    (tmp_path / "a.mp4").touch()
    with pytest.raises(InputError, match="encodes only text"):
        extract([tmp_path], "sentence-transformer", tmp_path / "out")


def test_a_stamp_of_labels_covers_their_text_side(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "a.csv").write_text("video,start,end,sentence,duration\na,0,1,a dog runs,2\n")
    (tmp_path / "a.npy").touch()
    frames = {"base": "imported", "path": "a.npy", "trained_on": ["WIT"], "text": "sentence-transformer"}
    params = {
        "grounding": {"datasets": ["mine"], "models": ["visa"]},
        "datasets": {"mine": {"annotations": "a.csv", "visual": "frames", "objects": "frames"}},
        "extractors": {"frames": frames},
    }
    write_params(tmp_path, params)
    stamp = all_stamps(list(load_plans().values()))["mine/extract-objects"]["streams"]["objects"]
    assert "momentgraph.extractors.sentence_transformer" in stamp["text"]["code"]
