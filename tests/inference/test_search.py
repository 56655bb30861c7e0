"""Searching folders of plainly coloured videos, with an encoder that sees a colour as its name."""

import csv
import json
import shutil
import sys
import threading
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageColor
from torch import nn
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.extractors.base import Extractor, Pictures, Text, TextTooLongError, Tower
from momentgraph.features import cache, runner
from momentgraph.inference import search
from momentgraph.inference.languages import is_english
from momentgraph.inference.scores import SentenceBank, default_threshold
from momentgraph.media.container import probe
from momentgraph.utils.errors import InputError
from support.media import levels, noise_clip, tone, write_media

PLUGIN = "tests.inference.test_search:Names"
COLOURS = {name: ImageColor.getrgb(name) for name in ("maroon", "lime", "navy", "teal", "olive", "silver")}
SCENES = {
    "a.mp4": {"silver": 6, "maroon": 4, "olive": 10},
    "b.mp4": {"olive": 12, "lime": 5, "silver": 3},
    "deep/c d.mkv": {"silver": 400, "navy": 8, "olive": 192},
}
MOMENTS = {"maroon": ("a.mp4", 6, 10), "lime": ("b.mp4", 12, 17), "navy": ("deep/c d.mkv", 400, 408)}


def word_vector(word):
    """Each colour has an axis to itself. Any other word is random, and slightly like every colour."""
    if word in COLOURS:
        return np.eye(128)[list(COLOURS).index(word)]
    return np.random.default_rng(zlib.crc32(word.encode())).uniform(0, 0.15, 128)


def direction(words):
    vector = sum(map(word_vector, words))
    return np.float32(vector / np.linalg.norm(vector))


class Names(Extractor):
    """A text is the sum of its words' vectors, and a picture is the name of its colour."""

    roles = ("visual", "text")

    def tower(self, role):
        if role == "text":
            return Tower(Text(), self.read, nn.Identity)
        return Tower(Pictures(), self.see, nn.Identity, cpu_batch=16)

    def read(self, text):
        if len(text.split()) > 20:
            raise TextTooLongError(text)
        return direction(text.split())

    def see(self, frames):
        colour = np.float32(frames[0]).mean(axis=(0, 1))
        return direction([min(COLOURS, key=lambda name: np.abs(colour - COLOURS[name]).sum())])


def write_scenes(path, scenes, **options):
    frames = [np.full((16, 16, 3), COLOURS[name], np.uint8) for name, n in scenes.items() for _ in range(n)]
    return write_media(path, frames, rate=1, **options)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("footage")
    for name, scenes in SCENES.items():
        write_scenes(folder / name, scenes, sound=tone(20) if name == "a.mp4" else None)
    return folder


@pytest.fixture
def folder(original, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(original, tmp_path / "videos"))
    return Path()


@pytest.fixture
def finder():
    return momentgraph.load(extractor=PLUGIN)


def locate(*arguments):
    line = ["locate", *map(str, arguments), "--extractor", PLUGIN]
    return CliRunner().invoke(app, line, catch_exceptions=False)


def best(answer):
    return tuple(answer["spans"][0][key] for key in ("video", "start", "end"))


def test_one_ranking_covers_a_folder_and_what_it_lacks_is_not_found(folder, finder):
    *found, absent = finder.locate(folder, [*MOMENTS, "teal"])
    assert [best(answer) for answer in found] == list(MOMENTS.values())
    assert (absent["spans"], bool(absent["closest"])) == ([], True)
    assert finder.locate(folder, "teal", threshold=0)[0]["spans"] == absent["closest"]
    assert finder.locate(folder, "lime", threshold=1.1)[0]["spans"] == []


def test_a_score_is_the_same_in_any_company_and_the_threshold_rises_with_the_footage(folder, finder):
    (alone,), (together,) = (finder.locate(videos, "lime") for videos in ("b.mp4", folder))
    assert alone["spans"][0] == together["spans"][0]
    assert default_threshold(1) == default_threshold(40) < default_threshold(600) < default_threshold(4e6) < 1


def test_a_scene_that_matches_generic_sentences_is_discounted(folder, finder, monkeypatch, empty_cache):
    """Both scenes are equally similar to the sentence, but the second bank has much to say of one."""
    for generic, expected in (("maroon", "b.mp4"), ("lime", "a.mp4")):
        sentences = [f"word{n}" for n in range(100)] + [f"{generic} word{n}" for n in range(10)]
        for module in ("grounding", "index"):
            monkeypatch.setattr(f"momentgraph.inference.{module}.GENERIC_SENTENCES", sentences)
        assert best(momentgraph.load(extractor=PLUGIN).locate(folder, "maroon lime")[0])[0] == expected


def test_a_margin_counts_the_banks_deviations_and_nonsense_has_none():
    generic, nonsense = np.float32([[1, 0.1, 0], [1, 0.3, 0]]), np.float32([[1, 0.2, 1]])
    bank = SentenceBank(generic, nonsense)
    frames = bank.standardise(np.float32([[0.5, 1, 2]]))  # the bank scores 0.6 and 0.8 here
    assert frames @ bank.direction(np.float32([1, 0.5, 0])) == pytest.approx([3])
    assert frames @ bank.direction(nonsense[0]) == pytest.approx([0], abs=1e-5)


def test_by_default_real_footage_is_searched_in_any_language(shared_data):
    """By its captions, the video shows singers on a stage until 5 s, and a barbecue from 17 s to 21 s."""
    sentences = [
        "Fleisch brät auf einem Grill",
        "歌手在舞台上唱歌",
        "a penguin on the ice",
        "wxqz blorfle snigg",
    ]
    grill, singers, *absent = momentgraph.load().locate(
        shared_data / "joined_clips/videos/joined_002.mp4", sentences
    )
    assert [*best(grill)[1:], *best(singers)[1:]] == pytest.approx([17, 21, 0, 5], abs=1.5)
    assert [answer["spans"] for answer in absent] == [[], []]


def test_blocks_and_mapped_files_change_no_answer(folder, finder, monkeypatch):
    expected = finder.locate(folder, MOMENTS)
    monkeypatch.setattr(search, "BLOCK_SHOTS", 5)
    monkeypatch.setattr(cache, "MAPPED_BYTES", 0)
    assert momentgraph.load(extractor=PLUGIN).locate(folder, MOMENTS) == expected


def test_a_brief_moment_is_found_among_more_videos_than_are_read(folder, finder):
    for number in range(search.SHORTLIST + 4):
        write_scenes(folder / f"more/{number}.mp4", {"silver": 5 + number, "olive": 5})
    write_scenes(folder / "more/z.mp4", {"silver": 30, "teal": 2, "olive": 30})
    assert best(finder.locate(folder, "teal", top=1)[0]) == ("more/z.mp4", 30, 32)


@pytest.mark.parametrize("seconds", [3, 35, 200])
def test_a_moment_of_any_length_is_found_whole_in_a_long_video(folder, finder, seconds):
    write_scenes(folder / "long.mp4", {"silver": 431, "teal": seconds, "olive": 300})
    assert best(finder.locate("long.mp4", "teal")[0]) == ("long.mp4", 431, 431 + seconds)


def test_only_new_and_changed_files_are_encoded_and_broken_ones_are_listed(
    folder, finder, monkeypatch, capsys
):
    finder.locate(folder, "teal")
    decoded, decode = [], runner.prepared_rows
    monkeypatch.setattr(runner, "prepared_rows", lambda own, *rest: decoded.append(own) or decode(own, *rest))
    write_scenes(folder / "b.mp4", {"olive": 3, "teal": 7, "silver": 11})
    (folder / "broken.mp4").write_text("no video")
    write_media(folder / "a.wav", sound=tone(1), sound_codec="pcm_s16le")
    assert best(finder.locate([folder, "b.mp4"], "teal")[0]) == ("b.mp4", 3, 10)
    assert [source.path.name for source in decoded] == ["b.mp4"]
    assert "1 of 4 videos were not searched:\n  broken.mp4 cannot be decoded" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"^broken.mp4 cannot be decoded"):
        finder.locate("broken.mp4", "teal")


def test_a_search_survives_a_cache_that_is_pruned_or_cannot_be_written(
    folder, finder, empty_cache, monkeypatch
):
    expected = finder.locate(folder, MOMENTS)
    shutil.rmtree(cache.cache_folder() / "features")
    assert finder.locate(folder, MOMENTS) == expected
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(Path("a.mp4/cache").absolute()))
    assert momentgraph.load(extractor=PLUGIN).locate(folder, MOMENTS) == expected


def test_what_is_done_can_be_searched_from_many_threads_while_the_rest_is_encoded(
    folder, finder, empty_cache, monkeypatch
):
    reached, released, decode = threading.Event(), threading.Event(), runner.prepared_rows

    def held(source, *rest):
        if source.path.suffix == ".mkv":
            reached.set()
            released.wait(20)
        return decode(source, *rest)

    monkeypatch.setattr(runner, "prepared_rows", held)
    index, colours = finder.index(folder), ["maroon", "lime"] * 10
    assert index.locate("lime") == [{"query": "lime", "spans": [], "closest": []}]
    with ThreadPoolExecutor(21) as pool:
        encoding = pool.submit(index.encode)
        assert reached.wait(20)
        assert [best(own) for (own,) in pool.map(index.locate, colours)] == [MOMENTS[own] for own in colours]
        assert (index.done, index.locate("navy")[0]["spans"]) == (["a.mp4", "b.mp4"], [])
        released.set()
        encoding.result()
    assert best(index.locate("navy")[0]) == MOMENTS["navy"]
    times, scores = index.similarity("lime", "b.mp4")
    assert times[scores > default_threshold(20), 0].tolist() == [12, 13, 14, 15, 16]


def test_every_video_on_the_command_line_is_searched(folder):
    (folder / "lime").mkdir()  # the last argument is a sentence all the same
    lines = locate("a.mp4", "b.mp4", "deep", "lime").stdout.splitlines()
    assert lines[0] == "lime"
    assert lines[1].startswith("    1  00:00:12.0 to 00:00:17.0") and lines[1].endswith("  b.mp4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["a.mp4", "bb.mp4", "lime"], "bb.mp4 does not exist"),
        (["a.mp4", "my clip.MOV", "lime"], "my clip.MOV does not exist"),
        (["a.mp4", "b.mp", "lime"], "b.mp does not exist"),
        (["a.mp4", "deep/c d", "lime"], "deep/c d does not exist"),
        (["a.mp4", "depp/", "lime"], "depp/ does not exist"),
        (["aa.mp4", "lime"], "aa.mp4 does not exist"),
        (["a.mp4", "lime", "b.mp4"], "b.mp4 is a file, not a sentence"),
        (["a.mp4", "b.mp4"], "give at least one sentence"),
        ([".", "lime", "--vtt"], "subtitles belong to one video"),
        ([".", "lime", "--csv", "--json"], "only one of"),
        ([".", "--like", "a.mp4"], "a.mp4 cannot be read as a picture"),
        ([".", "please look closely at all of this and " * 3 + "find lime"], "is too long for"),
        ([".", "一个男人在做饭"], "does not seem to be English"),
    ],
)
def test_a_bad_command_is_refused_before_anything_is_encoded(
    folder, empty_cache, monkeypatch, arguments, message
):
    monkeypatch.delattr(runner, "prepared_rows")
    with pytest.raises(InputError, match=message):
        locate(*arguments)


def test_events_refuses_a_class_that_does_not_fit_and_searches_folders(tmp_path, tiny_imagebind, capsys):
    finder = momentgraph.load(extractor="imagebind", weights=tiny_imagebind)
    videos = [noise_clip(tmp_path / f"{seed}.mp4", 3, seed, sound=seed < 1) for seed in range(2)]
    (tmp_path / "2.mp4").touch()
    with pytest.raises(InputError, match="is too long for imagebind"):
        finder.events(tmp_path, ["dog", "a b " * 60])
    classes = ["dog", "bell", "rain", "car"]
    alone = [finder.events(video, classes) for video in videos]
    for answer, *parts in zip(finder.events(tmp_path, classes), *alone, strict=True):
        spans = [span for part in parts for span in part["spans"]]
        assert answer["spans"] == sorted(spans, key=lambda span: -span["score"])
    assert "2.mp4 cannot be decoded" in capsys.readouterr().err


def test_languages_are_told_apart():
    english = [
        "person opens door.",
        "playing ukulele",
        "a café in São Paulo",
        "a sign that reads 出口",
        "3 dogs",
    ]
    foreign = [
        "eine rote Katze",
        "un hombre prueba sushi",
        "une femme ouvre la porte",
        "собака",
        "猫",
        "Vine体育合集",
    ]
    assert [text for text in english + foreign if is_english(text)] == english


def test_a_multilingual_encoder_takes_any_language(folder):
    Path("params.yaml").write_text(f"extractors: {{'{PLUGIN}': {{multilingual: true}}}}")
    assert json.loads(locate(".", "lime зелёный", "--json").stdout)[0]["spans"][0]["video"] == "b.mp4"


def test_csv_lists_the_clips_and_a_sentence_stays_text(folder, tmp_path):
    done = locate(".", "=../ maroon", "teal", "--top", 1, "--csv", "--clips", tmp_path / "clips")
    (row,) = csv.DictReader(done.stdout.splitlines())
    assert list(row.values())[:5] == ["'=../ maroon", "1", "a.mp4", "6.0", "10.0"]
    assert list((tmp_path / "clips").iterdir()) == [clip := Path(row["clip"])]
    assert (probe(clip).duration_seconds, probe(clip).has_sound) == (4, True)
    assert levels(clip, [0, 3.99]) == pytest.approx([128 / 3] * 2, abs=3)
    assert "Not found: 'teal'" in done.stderr
    assert locate(".", "teal", "--csv").stdout.split() == ["query,rank,video,start,end,score"]


def test_a_picture_finds_its_like(folder):
    Image.new("RGB", (40, 30), "navy").save("example.png")
    (answer,) = json.loads(locate("a.mp4", "deep", "--like", "example.png", "--json").stdout)
    assert (answer["query"], best(answer)) == ("example.png", MOMENTS["navy"])
    assert answer["spans"][0]["score"] == pytest.approx(1)


@pytest.mark.parametrize(
    ("command", "name"), [(["locate", "a dog"], "siglip2"), (["events", "--classes", "dog"], "clap")]
)
def test_a_plain_command_runs_no_code_from_the_current_folder(folder, command, name):
    Path("stranger.py").write_text("open('ran', 'w')")
    Path("params.yaml").write_text(f"extractors: {{{name}: {{base: 'stranger:Encoder'}}}}")
    with pytest.raises(InputError, match="--trust stranger:Encoder"):
        CliRunner().invoke(app, [command[0], "a.mp4", *command[1:]], catch_exceptions=False)
    assert not Path("ran").exists() and "stranger" not in sys.modules
