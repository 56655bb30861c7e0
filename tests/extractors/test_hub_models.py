"""`xclip`, `siglip2` and `detr` with their real weights, against transformers used the usual way."""

import shutil

import numpy as np
import pytest
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from momentgraph.extractors.catalogue import (
    ClapSettings,
    ClipSettings,
    DetrSettings,
    Siglip2Settings,
    XClipSettings,
)
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.media.pictures import read_frames
from momentgraph.utils.devices import fast_dtype
from momentgraph.utils.errors import InputError
from support.examples import raw_rows
from support.hub_models import save_clap, save_siglip2, save_xclip


@pytest.fixture(scope="module")
def dog(shared_data):
    return Image.open(shared_data / "esc10_pictures" / "dog__n02088364_beagle.jpg").convert("RGB")


@torch.no_grad()
def test_xclip_gives_the_frame_vector_of_a_still_clip(dog):
    settings, texts = XClipSettings(), ["a dog", "a wall clock", "Waves break on the shore."]
    model = transformers.XCLIPModel.from_pretrained(settings.weights_path())
    images = transformers.AutoImageProcessor.from_pretrained(settings.weights_path(), backend="pil")
    tokens = transformers.AutoTokenizer.from_pretrained(settings.weights_path())(
        texts, padding=True, return_tensors="pt"
    )
    eight_frames = images([dog] * 8, return_tensors="pt")["pixel_values"][0]
    expected_frame = model.visual_projection(model.vision_model(eight_frames).pooler_output)
    pictures = Encoder(settings, "visual")
    frame = torch.from_numpy(pictures([pictures.tower.prepare([dog])]))
    sentences = torch.from_numpy(Encoder(settings, "text").encode_texts(texts))
    assert torch.cosine_similarity(frame, expected_frame).min() >= 0.999
    assert torch.cosine_similarity(sentences, model.get_text_features(**tokens).pooler_output).min() >= 0.999
    assert (sentences @ frame.T).argmax() == 0


@torch.no_grad()
def test_siglip2_agrees_with_transformers(dog):
    settings, texts = Siglip2Settings(), ["A Dog.", "Eine Wanduhr", "海浪拍打着海岸"]
    folder, frames = settings.weights_path(), [dog.resize((640, 360)), dog.resize((1280, 720))]
    pixels = transformers.AutoImageProcessor.from_pretrained(folder, backend="pil")(
        frames, return_tensors="pt"
    )
    tokens = transformers.Siglip2Tokenizer.from_pretrained(folder)(
        texts, padding="max_length", max_length=64, return_tensors="pt"
    )
    expected = transformers.SiglipModel.from_pretrained(folder)(tokens["input_ids"], **pixels)
    pictures = Encoder(settings, "visual")
    vectors = torch.from_numpy(pictures([pictures.tower.prepare([frame]) for frame in frames]))
    sentences = torch.from_numpy(Encoder(settings, "text").encode_texts(texts))
    assert (vectors * expected.image_embeds).sum(1).min() >= 0.999
    assert (sentences * expected.text_embeds).sum(1).min() >= 0.999
    assert (sentences @ vectors[0]).argmax() == 0


@torch.no_grad()
def test_siglip2_equals_transformers_in_float32(tmp_path):
    settings = Siglip2Settings(weights=str(save_siglip2(tmp_path)), precision="float32")
    pictures, texts = Encoder(settings, "visual"), Encoder(settings, "text")
    rows = raw_rows(pictures.tower, 3)
    images = transformers.AutoImageProcessor.from_pretrained(tmp_path, backend="pil")
    tokens = torch.zeros(1, 64, dtype=torch.long)
    tokens[0, :4] = usual_tokens(tmp_path, ["dog"], "<s>")["input_ids"]
    expected = transformers.SiglipModel.from_pretrained(tmp_path)(
        tokens, **images([row[0] for row in rows], return_tensors="pt")
    )
    np.testing.assert_allclose(
        pictures([*map(pictures.tower.prepare, rows)]), expected.image_embeds, atol=1e-5
    )
    np.testing.assert_allclose(texts.encode_texts(["DOG"]), expected.text_embeds, atol=1e-5)


@torch.no_grad()
def test_detr_gives_each_class_its_best_detection(dog):
    settings = DetrSettings(short_side=320, precision="float32")
    model = transformers.AutoModelForObjectDetection.from_pretrained(settings.weights_path())
    size = {"shortest_edge": 320, "longest_edge": 533}
    images = transformers.AutoImageProcessor.from_pretrained(
        settings.weights_path(), backend="pil", size=size
    )
    expected = model(**images(dog, return_tensors="pt")).logits[0].softmax(-1)[:, :-1].amax(0)
    encoder = Encoder(settings, "objects")
    scores, labeller = encoder([encoder.tower.prepare([dog])]), encoder.extractor.labeller("objects")
    np.testing.assert_allclose(scores[0], expected, atol=2e-3)
    assert labeller.vocabulary[labeller.score(scores).argmax()] == "dog"
    assert "N/A" not in labeller.vocabulary


@pytest.mark.skipif(fast_dtype(torch.device("cpu")) == torch.float32, reason="this CPU has no bfloat16")
def test_xclip_in_reduced_precision_stays_near_float32_on_real_frames(shared_data):
    fast, exact = (Encoder(XClipSettings(precision=precision), "visual") for precision in ("auto", "float32"))
    clips = sorted((shared_data / "av_clips").glob("*.mp4"))[:4]
    rows = [
        fast.tower.prepare([frame]) for clip in clips for frame in read_frames(clip, [0.5, 3.5, 5.5, 7.5])
    ]
    assert fast.dtype == torch.bfloat16
    assert (fast(rows) * exact(rows)).sum(axis=1).min() >= 0.9995


def test_missing_weights_are_never_filled_at_random(tmp_path):
    state = load_file(save_xclip(tmp_path) / "model.safetensors")
    del state["visual_projection.weight"]
    save_file(state, tmp_path / "model.safetensors")
    encoder = Encoder(XClipSettings(weights=str(tmp_path)), "visual")
    with pytest.raises(InputError, match=r"1 missing, such as projection\.weight"):
        encoder([encoder.tower.prepare(row) for row in raw_rows(encoder.tower, 1)])


def usual_tokens(folder, texts, padding):
    tokenizer = transformers.PreTrainedTokenizerFast(
        tokenizer_file=str(folder / "tokenizer.json"), pad_token=padding
    )
    tokens = tokenizer(texts, padding=True, return_tensors="pt")
    return {name: tokens[name] for name in ("input_ids", "attention_mask")}


@torch.no_grad()
def test_clip_equals_transformers(tiny_clip):
    settings, texts = ClipSettings(weights=str(tiny_clip), precision="float32"), ["dog", "a wall clock"]
    pictures = Encoder(settings, "visual")
    rows = raw_rows(pictures.tower, 3)
    pixels = transformers.AutoImageProcessor.from_pretrained(tiny_clip, backend="pil")(
        [r[0] for r in rows], return_tensors="pt"
    )
    expected = transformers.CLIPModel.from_pretrained(tiny_clip)(
        **pixels, **usual_tokens(tiny_clip, texts, "<|endoftext|>")
    )
    np.testing.assert_allclose(
        pictures([*map(pictures.tower.prepare, rows)]), expected.image_embeds, atol=1e-5
    )
    np.testing.assert_allclose(Encoder(settings, "text").encode_texts(texts), expected.text_embeds, atol=1e-5)


@pytest.mark.parametrize("layout", ["shards", "pickle"])
@torch.no_grad()
def test_the_text_tower_reads_other_activations_and_layouts(tiny_clip, tmp_path, layout):
    config = transformers.CLIPConfig.from_pretrained(tiny_clip)
    config.text_config.hidden_act, texts = "gelu", ["!a dog!", "x" * 75]
    model = transformers.CLIPModel.from_pretrained(tiny_clip, config=config)
    if layout == "shards":
        model.save_pretrained(tmp_path, max_shard_size="50KB")
    else:
        config.save_pretrained(tmp_path)
        torch.save(model.state_dict(), tmp_path / "pytorch_model.bin")
    shutil.copy(tiny_clip / "tokenizer.json", tmp_path)
    tokens = usual_tokens(tiny_clip, [texts[0], "x" * 75], "<|endoftext|>")
    expected = torch.nn.functional.normalize(model.get_text_features(**tokens).pooler_output)
    vectors = Encoder(ClipSettings(weights=str(tmp_path), precision="float32"), "text").encode_texts(texts)
    np.testing.assert_allclose(vectors, expected, atol=1e-5)


@pytest.mark.parametrize("fused", [False, True])
@torch.no_grad()
def test_clap_equals_transformers(tmp_path, fused):
    settings, texts = (
        ClapSettings(weights=str(save_clap(tmp_path, fused=fused)), precision="float32"),
        ["Dog", "a bell"],
    )
    sounds = Encoder(settings, "audio")
    rows = raw_rows(sounds.tower, 2)
    heard = transformers.ClapFeatureExtractor.from_pretrained(tmp_path)(
        rows, sampling_rate=48000, return_tensors="pt"
    )
    heard["is_longer"][:] = False
    expected = transformers.ClapModel.from_pretrained(tmp_path)(
        **heard, **usual_tokens(tmp_path, texts, "<pad>")
    )
    np.testing.assert_allclose(sounds([*map(sounds.tower.prepare, rows)]), expected.audio_embeds, atol=1e-5)
    np.testing.assert_allclose(Encoder(settings, "text").encode_texts(texts), expected.text_embeds, atol=1e-5)
