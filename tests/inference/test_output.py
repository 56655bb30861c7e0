import html

import av

from momentgraph.inference.answers import answer_table, subtitles

HOSTILE = "<b>a</b> & [red]b[/] \x1b[2J\n\n00:00.000 --> 00:09.000\n=c"
ANSWERS = [
    {"query": HOSTILE, "spans": [{"start": 3723.5, "end": 3779.9996, "score": 0.5}]},
    {"query": "é", "spans": [{"start": 1.25, "end": 2, "score": 0.25}]},
    {"query": "gone", "spans": [], "closest": [{"start": 59.96, "end": 61, "score": 0.1}]},
]
SHOWN = "<b>a</b> & [red]b[/] [2J 00:00.000 --> 00:09.000 =c"


def test_a_player_reads_the_subtitles_times_and_words(tmp_path):
    (tmp_path / "a.vtt").write_bytes(subtitles(ANSWERS).encode())
    with av.open(tmp_path / "a.vtt") as file:
        cues = [(cue.pts, cue.pts + cue.duration, bytes(cue).decode()) for cue in file.demux() if cue.size]
    assert [(*times, html.unescape(text)) for *times, text in cues] == [
        (1250, 2000, "é"),
        (3723500, 3780000, SHOWN),
    ]
    assert "<" not in cues[1][2]


def test_the_table_shows_clock_times_and_what_was_not_found():
    lines = answer_table(ANSWERS).splitlines()
    assert lines[:2] == [SHOWN, "    1  01:02:03.5 to 01:03:00.0  score 0.500"]
    assert lines[-2:] == ["gone", "  not found (closest: 00:01:00.0 to 00:01:01.0)"]
