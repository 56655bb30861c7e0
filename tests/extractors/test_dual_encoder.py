"""`dual-encoder` on small random models, against each model's own forward pass."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from torch.nn.functional import normalize

from momentgraph.extractors.base import Pictures
from momentgraph.extractors.catalogue import EXTRACTORS, DualEncoderSettings, XClipSettings
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.features.text import TextEncoder
from momentgraph.utils.errors import InputError
from support.dual_encoders import save_dual_encoder
from support.examples import raw_rows

TEXT = "a dog runs"
pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def encode(folder, role, **settings):
    """A row, and its vector. A clip's vector must change when it is played backwards."""
    encoder = Encoder(DualEncoderSettings(weights=str(folder), precision="float32", **settings), role)
    if role == "text":
        return TEXT, encoder.encode_texts([TEXT])
    (row,) = raw_rows(encoder.tower, 1)
    if role == "visual":
        row = [frame for (frame,) in raw_rows(replace(encoder.tower, reads=Pictures()), len(row))]
    vector = encoder([encoder.tower.prepare(row)])
    if role == "visual" and len(row) > 1:
        assert np.abs(encoder([encoder.tower.prepare(row[::-1])]) - vector).max() > 1e-4
    return row, vector


def assert_same(vector, expected):
    np.testing.assert_allclose(vector, normalize(expected), atol=2e-5)


def test_a_picture_encoder_with_several_inputs(tmp_path):
    folder, model, processor = save_dual_encoder(tmp_path, "siglip2-naflex")
    (frames, picture), (_, text) = encode(folder, "visual"), encode(folder, "text")
    expected = model(**processor(text=[TEXT], images=frames, return_tensors="pt"))
    assert_same(picture, expected.image_embeds)
    assert_same(text, expected.text_embeds)
    encoder = TextEncoder(DualEncoderSettings(weights=str(folder)))
    assert [encoder.fits("x" * length) for length in (63, 64)] == [True, False]


def test_videoprism(tmp_path):
    folder, model, processor = save_dual_encoder(tmp_path, "videoprism")
    (frames, clip), (_, text) = encode(folder, "visual"), encode(folder, "text")
    expected = model(**processor(text=[TEXT], videos=[frames], do_sample_frames=False, return_tensors="pt"))
    assert len(frames) == 4
    assert_same(clip, expected.video_embeds)
    assert_same(text, expected.text_embeds)


def test_perception_encoder_puts_clip_sound_and_text_in_one_space(tmp_path):
    folder, model, processor = save_dual_encoder(tmp_path, "pe-av")
    (frames, clip), (samples, sound), (_, text) = (
        encode(folder, r, frames=3) for r in ("visual", "audio", "text")
    )
    inputs = processor(
        text=[TEXT], videos=[frames], audio=[samples], sampling_rate=48_000, return_tensors="pt"
    )
    own = model(**inputs)
    for first, second, pair in [
        (clip, text, (own.video_embeds, own.text_video_embeds)),
        (sound, text, (own.audio_embeds, own.text_audio_embeds)),
        (sound, clip, (own.audio_embeds, own.video_embeds)),
    ]:
        assert 2 * (first * second).sum() == pytest.approx(float(torch.cosine_similarity(*pair)), abs=1e-4)


def test_a_sound_encoder(tmp_path):
    folder, model, processor = save_dual_encoder(tmp_path, "pe-a")
    (samples, sound), (_, text) = encode(folder, "audio"), encode(folder, "text")
    expected = model(**processor(text=[TEXT], audio=[samples], sampling_rate=48_000, return_tensors="pt"))
    assert_same(sound, expected.audio_embeds)
    assert_same(text, expected.text_audio_embeds)
    settings = DualEncoderSettings(weights=str(folder))
    assert settings.roles == ("audio",)


def test_qwen_gives_the_last_token_of_its_chat(tmp_path):
    folder, model, processor = save_dual_encoder(tmp_path, "qwen3-vl-embedding")
    (frames, clip), (_, text) = encode(folder, "visual", frames=4), encode(folder, "text")
    timing = {"total_num_frames": 4, "fps": 4, "frames_indices": [0, 1, 2, 3]}
    video = {"videos": [frames], "video_metadata": [timing], "do_sample_frames": False}
    for vector, said, more in [
        (text, TEXT, {}),
        (clip, "<|vision_start|><|video_pad|><|vision_end|>", video),
    ]:
        chat = f"system:Represent the user's input.;user:{said};assistant:"
        inputs = processor(text=[chat], return_tensors="pt", **more)
        assert_same(vector, model.model(**inputs).last_hidden_state[:, -1])


def test_a_real_clip_encoder_sees_the_order_of_its_frames():
    _, vector = encode(XClipSettings().weights_path(), "visual")
    assert vector.shape == (1, 512)


@pytest.mark.parametrize(
    ("name", "config", "message"),
    [
        ("dual-encoder", {"model_type": "vit"}, "is no dual encoder"),
        ("dual-encoder", {"model_type": "unheard-of"}, "is no dual encoder"),
        ("dual-encoder", {"model_type": "blip", "architectures": ["BlipForQuestionAnswering"]}, "is no dual"),
        ("dual-encoder", {"model_type": "qwen3_vl"}, "only those named Embedding"),
        ("clip", {"model_type": "siglip"}, "base: dual-encoder"),
        ("siglip2", {"model_type": "siglip"}, "is no SigLIP 2"),
    ],
)
def test_another_kind_of_model_is_refused_before_its_weights_are_fetched(
    tmp_path, monkeypatch, name, config, message
):
    (tmp_path / "config.json").write_text(json.dumps(config))
    monkeypatch.setattr("huggingface_hub.hf_hub_download", lambda name, file, revision: tmp_path / file)
    monkeypatch.setattr(
        "huggingface_hub.list_repo_files", lambda *_, **__: pytest.fail("asked for the weights")
    )
    with pytest.raises(InputError, match=message):
        EXTRACTORS[name](weights="owner/model", revision="0" * 40).weights_path()


def test_shards_load_and_stray_copies_are_neither_fetched_nor_read(tiny_clip, tmp_path, monkeypatch):
    remote, local = shutil.copytree(tiny_clip, tmp_path / "remote"), tmp_path / "local"
    state = load_file(remote / "model.safetensors")
    shards = {key: f"pytorch_model-0000{n % 2 + 1}-of-00002.bin" for n, key in enumerate(state)}
    for shard in set(shards.values()):
        torch.save({key: state[key] for key in state if shards[key] == shard}, remote / shard)
    (remote / "pytorch_model.bin.index.json").write_text(json.dumps({"metadata": {}, "weight_map": shards}))
    (remote / "model.safetensors").unlink()
    for stray in ("open_clip_model.safetensors", "model.fp16.safetensors"):
        save_file({"other": torch.zeros(1)}, remote / stray)
    local.mkdir()
    monkeypatch.setattr(
        "huggingface_hub.list_repo_files", lambda *_, **__: [file.name for file in remote.iterdir()]
    )
    monkeypatch.setattr(
        "huggingface_hub.hf_hub_download", lambda _, file, revision: shutil.copy(remote / file, local)
    )

    def vector(weights):
        return Encoder(EXTRACTORS["clip"](weights=str(weights), revision="1" * 40), "text").encode_texts(
            [TEXT]
        )

    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path / "cache"))
    assert np.array_equal(vector("owner/model"), vector(tiny_clip))
    assert np.array_equal(vector(remote), vector(tiny_clip))
    assert not list(local.glob("*.safetensors"))
