"""`imagebind` against the package. Both load one full-size checkpoint in which every parameter is random."""

import numpy as np
import pytest
import torch
import torchaudio
from PIL import Image

from momentgraph.extractors.base import load_extractor
from momentgraph.extractors.catalogue import ImageBindReferenceSettings, ImageBindSettings
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.fast import FastNetwork
from momentgraph.extractors.common.filterbank import log_mel
from momentgraph.extractors.common.pixels import Standardise
from momentgraph.extractors.imagebind import PIXEL_DEVIATION, PIXEL_MEAN, picture
from momentgraph.features.runner import prepared_rows
from momentgraph.media.source import Source
from momentgraph.utils.devices import fast_dtype
from momentgraph.utils.errors import InputError
from support import imagebind_package as package
from support.examples import raw_rows
from support.imagebind_checkpoint import save_random_checkpoint

needs_package = pytest.mark.skipif(
    not package.is_installed(), reason="`make test` adds the imagebind package"
)

TEXTS = ["other", "dog barking", "a full video of playing electric guitar", "Café &amp; don’t  STOP 42!"]  # noqa: RUF001
# 44.1 kHz stereo; 16 kHz mono that ends early; 720p. The last second of each is compared as well.
CLIPS, SECONDS = ["--9O4XZOge4", "7GZdzd_wcBg", "DDoJMpe85o0"], [3, 8]


@pytest.fixture(scope="module")
def full_size(tmp_path_factory, shared_data):
    """The checkpoint, the clips, and the package's vectors for them."""
    checkpoint = save_random_checkpoint(tmp_path_factory.mktemp("full") / "imagebind.pth", full_size=True)
    model, clips = package.load(checkpoint), [shared_data / "av_clips" / f"{name}.mp4" for name in CLIPS]
    frames, sounds = (
        torch.cat([x[SECONDS] for x in rows]) for rows in zip(*map(package.read_clip, clips), strict=True)
    )
    expected = {
        "visual": package.embed(model, "vision", frames),
        "audio": package.embed(model, "audio", sounds),
        "text": package.embed(model, "text", package.tokens(TEXTS)),
    }
    del model
    yield checkpoint, clips, expected
    checkpoint.unlink()


@needs_package
@pytest.mark.parametrize("dtype", dict.fromkeys([torch.float32, fast_dtype(torch.device("cpu"))]), ids=str)
@pytest.mark.parametrize("role", ["visual", "audio", "text"])
def test_full_size_agreement_on_real_clips(full_size, role, dtype):
    checkpoint, clips, expected = full_size
    encoder = Encoder(ImageBindSettings(weights=str(checkpoint)), role)
    encoder.dtype = dtype
    if role == "text":
        ours = encoder.encode_texts(TEXTS)
    else:
        rows = ([row for _, row in prepared_rows(Source(clip), encoder.tower, 1.0)] for clip in clips)
        ours = np.concatenate([encoder([prepared[second] for second in SECONDS]) for prepared in rows])
    plain, centred = (
        package.lowest_cosine(ours, expected[role], centred=centred) for centred in (False, True)
    )
    print(f"{role} {dtype}: cosine {plain:.7f}, centred {centred:.7f}")
    assert min(plain, centred) >= 0.9999 if dtype == torch.float32 else plain >= 0.999
    np.testing.assert_allclose(np.linalg.norm(ours, axis=1), 1, atol=1e-5)


@needs_package
def test_tokens_are_the_packages():
    texts = [*TEXTS, "word " * 75, "it's a dog's life, isn't it?", "日本語 🎥"]
    tower = load_extractor(ImageBindSettings()).tower("text")
    assert [np.pad(ids := tower.prepare(text), (0, 77 - len(ids))).tolist() for text in texts] == (
        package.tokens(texts).tolist()
    )


@pytest.mark.parametrize("size", [(480, 360), (450, 360), (227, 224), (270, 481), (64, 48)])
def test_pictures_are_prepared_as_torchvision_does(size):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(*size[::-1], 3), dtype=np.uint8))
    ours = Standardise(PIXEL_MEAN, PIXEL_DEVIATION)(torch.tensor(picture([image]))[None])
    torch.testing.assert_close(ours[0], package.PICTURE(image))


def test_the_filterbank_is_kaldis():
    samples = 0.2 + 0.1 * torch.randn(1, 32000, generator=torch.Generator().manual_seed(0))
    samples[:, 20000:] = 0
    expected = torchaudio.compliance.kaldi.fbank(
        samples, htk_compat=True, window_type="hanning", num_mel_bins=128
    )
    np.testing.assert_allclose(log_mel(samples[0].numpy()), expected.T, atol=5e-3)


def test_a_text_ignores_its_batch_and_the_longest_fits(tiny_imagebind):
    encoder, texts = Encoder(ImageBindSettings(weights=str(tiny_imagebind)), "text"), [*TEXTS, "word " * 75]
    assert np.array_equal(encoder.encode_texts(texts), [encoder.encode_texts([text])[0] for text in texts])


def test_reduced_precision_gives_way_where_it_strays(tiny_imagebind, tmp_path, monkeypatch):
    monkeypatch.setattr("momentgraph.extractors.common.encoder.fast_dtype", lambda device: torch.bfloat16)
    assert Encoder(ImageBindSettings(weights=str(tiny_imagebind)), "audio").dtype == torch.bfloat16
    # Huge equal weights in one direction cancel in float32, and drown the rest in bfloat16.
    state = torch.load(tiny_imagebind)
    state["modality_heads.audio.0.weight"][:] = 1
    state["modality_heads.audio.0.bias"][:] = 0
    state["modality_heads.audio.2.weight"] += 100
    torch.save(state, tmp_path / "touchy.pth")
    encoder = Encoder(ImageBindSettings(weights=str(tmp_path / "touchy.pth")), "audio")
    rows = [encoder.tower.prepare(row) for row in raw_rows(encoder.tower, encoder.batch_size)]
    exact = FastNetwork(encoder.tower.build(), encoder.device, torch.float32)(torch.tensor(np.stack(rows)))
    assert np.array_equal(encoder(rows), exact)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda state: state.pop("modality_trunks.audio.blocks.1.attn.bias_k"), "1 missing"),
        (lambda state: state.update(stray=torch.zeros(1)), "1 unexpected, such as stray"),
        (lambda state: state.update({"modality_heads.audio.0.bias": torch.zeros(3)}), "1 misshapen"),
        (lambda state: state.clear(), "holds no ImageBind audio tower"),
        (lambda state: state.update(code=print), "not a checkpoint of plain tensors"),
    ],
)
def test_a_wrong_checkpoint_is_refused_with_the_remedy(tiny_imagebind, tmp_path, change, message):
    change(state := torch.load(tiny_imagebind))
    torch.save(state, tmp_path / "wrong.pth")
    with pytest.raises(InputError, match=f"{message}.*imagebind_huge.pth"):
        load_extractor(ImageBindSettings(weights=str(tmp_path / "wrong.pth"))).tower("audio").build()


def test_a_pinned_checksum_is_verified_and_stands_in_for_absent_weights(tiny_imagebind, tmp_path):
    present, absent = ImageBindSettings(weights=str(tiny_imagebind)), str(tmp_path / "absent.pth")
    assert ImageBindSettings(weights=absent, sha256=present.weights_id()).identity(
        "audio"
    ) == present.identity("audio")
    with pytest.raises(InputError, match=r"no weights at .*absent.pth. Download https"):
        ImageBindSettings(weights=absent).weights_id()
    with pytest.raises(InputError, match="not the pinned"):
        ImageBindSettings(weights=str(tiny_imagebind), sha256="0" * 64).weights_id()


@needs_package
@pytest.mark.parametrize("role", ["visual", "audio", "text"])
def test_the_reference_back_end_gives_the_same_vectors(tiny_imagebind, role):
    kinds = ImageBindSettings, ImageBindReferenceSettings
    encoders = [Encoder(kind(weights=str(tiny_imagebind), precision="float32"), role) for kind in kinds]
    if role == "text":
        vectors = [encoder.encode_texts(TEXTS) for encoder in encoders]
    else:
        vectors = [encoder([*map(encoder.tower.prepare, raw_rows(encoder.tower, 2))]) for encoder in encoders]
    np.testing.assert_allclose(*vectors, atol=1e-5)
