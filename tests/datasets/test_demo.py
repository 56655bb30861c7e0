import numpy as np
import pytest

from momentgraph.datasets.demo.generate import generate_events, generate_grounding
from momentgraph.datasets.demo.world import COLOURS, HELD_OUT
from momentgraph.datasets.settings import DemoSettings
from momentgraph.media.pictures import read_frames
from momentgraph.media.sound import read_windows
from support.tables import read_table

HELD_OUT_NAMES = {str(thing) for thing in HELD_OUT}


def colour_shown(path, time):
    pixels = np.asarray(next(read_frames(path, [time]))).reshape(-1, 3).astype(int)
    shares = {name: (np.abs(pixels - rgb).sum(axis=1) < 25).mean() for name, (rgb, _) in COLOURS.items()}
    return max(shares, key=shares.get) if max(shares.values()) > 0.01 else None


def test_labelled_seconds_show_and_sound_their_class(tmp_path):
    generate_events(tmp_path, DemoSettings(videos=20))
    clips = read_table(tmp_path / "annotations.csv", "events").clips
    for clip in clips:
        assert clip.split != "train" or not HELD_OUT_NAMES & set(clip.labels)
        for event in clip.events:
            path, colour = tmp_path / "videos" / f"{clip.video}.mp4", event.label.split()[0]
            assert {colour_shown(path, time) for time in (event.span[0], event.span[1] - 0.01)} == {colour}
            spectrum = np.abs(np.fft.rfft(next(read_windows(path, np.array(event.span[:1]), 1, 16000))))
            assert spectrum.argmax() == pytest.approx(COLOURS[colour][1], rel=0.02)
    assert {bool(clip.events) for clip in clips} == {True, False}
    assert any(HELD_OUT_NAMES & set(clip.labels) for clip in clips)


def test_held_out_pairs_occur_only_as_novel_compositions_and_the_bytes_repeat(tmp_path):
    for run in ("first", "second"):
        generate_grounding(tmp_path / run, DemoSettings(videos=12))
    for query in read_table(tmp_path / "first" / "annotations.csv", "grounding").queries:
        _, colour, shape, _ = query.sentence.split()
        first, second = (tmp_path / run / "videos" / f"{query.video}.mp4" for run in ("first", "second"))
        assert (f"{colour} {shape}" in HELD_OUT_NAMES) == (query.split == "novel_composition")
        assert colour_shown(first, query.spans[0][0]) == colour
        assert first.read_bytes() == second.read_bytes()
