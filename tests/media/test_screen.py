"""Pictures look as they do in a player, however they are stored."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from momentgraph.extractors.common.pixels import scale_short_side
from momentgraph.media.pictures import read_frames, read_stills
from support.media import grey, write_media

# Skin, foliage, sky, brick and four greys, each a block of 16 pixels.
COLOURS = [
    [200, 150, 130],
    [90, 130, 60],
    [100, 130, 190],
    [170, 70, 60],
    *([[n] * 3 for n in (0, 40, 120, 200)]),
]
CHART = np.array(COLOURS, np.uint8).reshape(2, 4, 3).repeat(16, 0).repeat(16, 1)
RED_AND_BLUE_WEIGHTS = {
    1: (0.2126, 0.0722),
    6: (0.299, 0.114),
    9: (0.2627, 0.0593),
}  # by H.273's matrix number


def first_frame(path):
    return np.asarray(next(read_frames(path, [0])), float)


def write_signal(path, rgb, *, bits=8, matrix=1, is_full=False, transfer=1, primaries=1):
    """One lossless frame, from values between 0 and 1, by the formulas of ITU-T H.273."""
    red, blue = RED_AND_BLUE_WEIGHTS[matrix]
    luma = rgb @ [red, 1 - red - blue, blue]
    planes = np.stack([luma, (rgb[..., 2] - luma) / (2 - 2 * blue), (rgb[..., 0] - luma) / (2 - 2 * red)])
    scale, zero = ([255, 255, 255], [0, 128, 128]) if is_full else ([219, 224, 224], [16, 128, 128])
    codes = (planes.T * scale + zero).T * 2 ** (bits - 8)
    layout = "yuv444p" if bits == 8 else "yuv444p10le"
    frame = av.VideoFrame(rgb.shape[1], rgb.shape[0], layout)
    for plane, values in zip(
        frame.planes, codes.round().astype(np.uint8 if bits == 8 else "<u2"), strict=True
    ):
        plane.update(np.ascontiguousarray(values))
    with av.open(path, "w") as container:
        stream = container.add_stream(
            "libx264", 1, {"qp": "0"}, width=frame.width, height=frame.height, pix_fmt=layout
        )
        for tagged in (frame, stream.codec_context):
            tagged.colorspace, tagged.color_range = matrix, 1 + is_full
            tagged.color_trc, tagged.color_primaries = transfer, primaries
        container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


@pytest.mark.parametrize("bits", [8, 10])
@pytest.mark.parametrize("is_full", [False, True])
@pytest.mark.parametrize("matrix", RED_AND_BLUE_WEIGHTS)
def test_depth_range_and_matrix_do_not_change_the_colours(tmp_path, bits, is_full, matrix):
    path = write_signal(tmp_path / "a.mp4", CHART / 255, bits=bits, matrix=matrix, is_full=is_full)
    np.testing.assert_allclose(first_frame(path), CHART, atol=2)


def pq_signal(nits):
    power = (nits / 10_000) ** (2610 / 16384)
    return ((3424 / 4096 + 2413 / 128 * power) / (1 + 2392 / 128 * power)) ** (2523 / 32)


def hlg_signal(nits):
    luminance = np.maximum(nits @ [0.2627, 0.678, 0.0593], 1e-9)[..., None] / 1000
    scene = nits / 1000 * luminance ** (1 / 1.2 - 1)
    logarithm = 0.17883277 * np.log(np.maximum(12 * scene - 0.28466892, 1e-9)) + 0.55991073
    return np.where(scene <= 1 / 12, np.sqrt(3 * scene), logarithm)


@pytest.mark.parametrize(("transfer", "encode"), [(16, pq_signal), (18, hlg_signal)])
@pytest.mark.parametrize(("white_nits", "tolerance"), [(100, 0.19), (160, 0.02), (203, 0.12)])
def test_hdr_looks_like_its_sdr_original(tmp_path, transfer, encode, white_nits, tolerance):
    """A white of 100 cd/m2 comes out at (100 / 160) ** (1 / 2.4) = 0.82 of its level, and 203 at 1.10."""
    to_bt2020 = np.array([[0.6274, 0.3293, 0.0433], [0.0691, 0.9195, 0.0114], [0.0164, 0.0880, 0.8956]])
    signal = encode(white_nits * (CHART / 255) ** 2.4 @ to_bt2020.T)
    path = write_signal(tmp_path / "a.mp4", signal, bits=10, matrix=9, transfer=transfer, primaries=9)
    np.testing.assert_allclose(first_frame(path), CHART, rtol=tolerance, atol=4)


def test_hdr_highlights_stay_apart(tmp_path):
    nits = np.array([160, 250, 400, 1000]).repeat(16)[None, :, None] * np.ones((32, 1, 3))
    path = write_signal(tmp_path / "a.mp4", pq_signal(nits), bits=10, matrix=9, transfer=16, primaries=9)
    assert np.all(np.diff(first_frame(path)[0, 8::16, 1]) >= 2)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv"])
@pytest.mark.parametrize("is_mirrored", [False, True])
@pytest.mark.parametrize("quarter_turns", range(4))
def test_a_turned_or_mirrored_copy_matches_its_original(tmp_path, name, quarter_turns, is_mirrored):
    stored = np.rot90(CHART[:, ::-1] if is_mirrored else CHART, -quarter_turns)
    path = write_media(tmp_path / name, [stored], turn=(90 * quarter_turns, is_mirrored), encoder={"qp": "0"})
    np.testing.assert_allclose(first_frame(path)[8::16, 8::16], CHART[8::16, 8::16], atol=4)


def test_a_phones_clips_are_turned_upright(shared_data):
    for name, quarter_turns in [("video_0", 0), ("video_90", -1), ("video_180", 2), ("video_270", 1)]:
        path = shared_data / "awkward_media" / "decord" / f"{name}.mov"
        with av.open(path) as container:
            stored = next(container.decode(video=0)).to_ndarray(format="rgb24")
        assert np.array_equal(first_frame(path), np.rot90(stored, quarter_turns))


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
def test_non_square_pixels_are_stretched(tmp_path, name):
    path = write_media(tmp_path / name, [grey(9)] * 9, aspect=Fraction(3, 2))
    assert first_frame(path).shape == (32, 48, 3)


def test_stills_are_upright_and_deep_grey_is_scaled(tmp_path):
    (sideways := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(CHART)).save(tmp_path / "1.png", exif=sideways)
    Image.fromarray(np.full((8, 8), 100 * 257, np.uint16)).save(tmp_path / "2.png")
    first, second = read_stills(tmp_path, [0, 0.5])
    assert np.array_equal(first, CHART)
    assert np.array_equal(second, grey(100, 8))


@pytest.mark.parametrize("resample", [Image.Resampling.BILINEAR, Image.Resampling.BICUBIC])
def test_large_frames_are_scaled_within_a_level_of_pillow(resample):
    image = Image.fromarray(np.random.default_rng(0).integers(256, size=(720, 1280, 3), dtype=np.uint8))
    scaled = np.asarray(scale_short_side(image, 224, resample), int)
    np.testing.assert_allclose(scaled, image.resize((398, 224), resample), atol=1)
