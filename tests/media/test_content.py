import pytest

from momentgraph.media.container import probe
from support.media import grey, remux, write_media


@pytest.mark.parametrize(
    ("codec", "suffixes"),
    [
        ("libx264", [".mkv", ".ts", ".h264"]),
        ("libx265", [".mov", ".ts"]),
        ("mpeg4", [".mkv", ".avi"]),
        ("libvpx-vp9", [".webm", ".ivf"]),
    ],
)
def test_a_pictures_hash_follows_its_content_and_not_its_container(tmp_path, codec, suffixes):
    first, other = (
        write_media(tmp_path / f"{last}.mp4", [grey(9, 64)] * 9 + [grey(last, 64)], codec=codec)
        for last in (9, 200)
    )
    copies = [remux([first], tmp_path / f"copy{suffix}") for suffix in suffixes]
    assert len({probe(path).picture_sha256 for path in (first, *copies)}) == 1
    assert probe(first).picture_sha256 != probe(other).picture_sha256
