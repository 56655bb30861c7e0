"""The GPU's part of extract, embed, bind and parse. Decoding and spaCy's tokens are stood in for."""

import sys
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from safetensors.torch import save

from momentgraph.extractors.bound_audio import describe, fit_map
from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.features.text import embed_texts
from momentgraph.language.srl_archive import SrlArchive
from momentgraph.utils.devices import pick_device
from support.examples import WORDS, raw_rows
from tests.language.srl_archives import LABELS, TINY_BERT, random_state

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")

CPU = torch.device("cpu")
TOWERS = [("imagebind", "audio"), ("clap", "audio"), ("detr", "objects")]
TOWERS += [(name, "visual") for name in ("imagebind", "xclip", "clip", "siglip2", "dual-encoder", "i3d")]


def tiny(request, name):
    return str(request.getfixturevalue("random_i3d" if name == "i3d" else f"tiny_{name.replace('-', '_')}"))


def encode(encoder, rows):
    return encoder([encoder.tower.prepare(row) for row in rows])


def lowest_cosine(first, second):
    return float(torch.cosine_similarity(torch.from_numpy(first), torch.from_numpy(second)).min())


def test_cuda_is_picked_by_itself():
    assert pick_device().type == "cuda"


@pytest.mark.parametrize(("precision", "cosine"), [("float32", 0.99999), ("auto", 0.999)])
@pytest.mark.parametrize(("name", "role"), TOWERS)
def test_features_agree_with_the_cpu_repeat_and_ignore_their_batch(request, name, role, precision, cosine):
    weights = tiny(request, name)
    settings = EXTRACTORS[name](weights=weights, precision=precision)
    encoder = Encoder(settings, role)
    rows = raw_rows(encoder.tower, 7)
    vectors = encode(encoder, rows)
    reference = Encoder(EXTRACTORS[name](weights=weights, precision="float32"), role, CPU)
    assert lowest_cosine(vectors, encode(reference, rows)) >= cosine
    assert np.array_equal(encode(Encoder(settings, role), rows), vectors)
    assert np.array_equal(encode(Encoder(settings, role), rows[4:]), vectors[4:])


# ImageBind's tokenizer is a download.
@pytest.mark.parametrize("name", ["xclip", "clip", "clap", "siglip2", "dual-encoder", "sentence-transformer"])
def test_text_agrees_with_the_cpu_repeats_and_ignores_its_batch(request, empty_cache, on_cpu, name):
    settings = EXTRACTORS[name](weights=tiny(request, name))
    texts = ["dog", "cat", "a longer sentence"]
    vectors = embed_texts(texts, settings)
    empty_cache()
    assert np.array_equal(embed_texts(texts, settings), vectors)
    assert np.array_equal(embed_texts(texts[1:], settings), vectors[1:])
    assert lowest_cosine(vectors, on_cpu(embed_texts, texts, settings)) >= 0.999


def test_a_bound_map_repeats_and_agrees_with_the_cpus(tmp_path, tiny_xclip, on_cpu):
    settings = EXTRACTORS["bound-audio"](weights=str(tmp_path / "map.safetensors"))
    sounds = raw_rows(Encoder(settings, "audio").tower, 8)

    def bind():
        partner = Encoder(EXTRACTORS["xclip"](weights=str(tiny_xclip)), "visual")
        pictures = encode(partner, raw_rows(partner.tower, 8))
        fitted = save(fit_map(np.stack([describe(sound) for sound in sounds]), pictures).state_dict())
        (tmp_path / "map.safetensors").write_bytes(fitted)
        return fitted, encode(Encoder(settings, "audio"), sounds)

    (first, vectors), (second, again) = bind(), bind()
    assert first == second
    assert np.array_equal(vectors, again)
    assert lowest_cosine(vectors, on_cpu(bind)[1]) >= 0.99


def test_semantic_roles_repeat_and_agree_with_the_cpu(tmp_path, monkeypatch, on_cpu):
    # The labeller takes only a type from that module, which imports spaCy.
    monkeypatch.setitem(sys.modules, "momentgraph.language.roles", SimpleNamespace(Question=SimpleNamespace))
    from momentgraph.language.srl_bert import label_roles

    pieces, random = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", *WORDS], np.random.default_rng(0)
    archive = SrlArchive(tmp_path, random_state(TINY_BERT, 0.2), LABELS, TINY_BERT, pieces, True)
    sentences = [tuple(random.choice(WORDS, length).tolist()) for length in [4, 7, 9] * 30]
    questions = [SimpleNamespace(tokens=tokens, predicate=1) for tokens in sentences]
    tags = label_roles(questions, archive)
    assert label_roles(questions, archive) == tags
    assert len(set(np.concatenate(tags))) > 3
    # Random weights leave near ties, which rounding may decide either way.
    assert np.mean(np.concatenate(tags) == np.concatenate(on_cpu(label_roles, questions, archive))) >= 0.98
