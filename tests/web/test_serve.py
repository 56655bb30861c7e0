"""`momentgraph serve` on plainly coloured videos, with an encoder that sees a colour as its name."""

import json
import re
import shutil
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from ctypes.util import find_library
from urllib.error import HTTPError
from urllib.parse import parse_qs, urlencode, urlsplit
from urllib.request import Request, urlopen

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect
from typer.testing import CliRunner
from werkzeug.serving import make_server

import momentgraph
from momentgraph.cli.main import app
from momentgraph.inference.index import VideoIndex
from momentgraph.media.container import probe
from momentgraph.media.pictures import read_frames
from momentgraph.web.library import Library, plays_in_browsers
from momentgraph.web.search import LibrarySearch
from momentgraph.web.server import PIECE_SECONDS, create_app
from support.browsing import WATCH, firefox, serving, wait_for_encoding, watch
from support.media import grey, tone, write_media
from tests.inference.test_search import COLOURS, PLUGIN, write_scenes

MARKUP = "<img src=x onerror='window.broken=1'> #1 & 100%"
MP4, AVI, TS = f"{MARKUP}/cafe\u0301.mp4", "old.avi", "broadcast.ts"
MOMENTS = {"maroon": (MP4, 6, 10), "lime": (AVI, 12, 16), "navy": (TS, 20, 24)}
ROUTES = ["", "report", "progress", "search", "similarity", "source", "video", "clip", "thumbnail"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = (outside := tmp_path_factory.mktemp("serve")) / "videos"
    for colour, (name, start, end) in MOMENTS.items():
        scenes = {"silver": start, colour: end - start, "olive": 30 - end}
        write_scenes(folder / name, scenes, codec="mpeg4" if name == AVI else "libx264")
    (outside / "secret.txt").write_text("secret")
    (folder / "notes.txt").write_text("secret")
    Image.new("RGB", (16, 16), "silver").save(outside / "secret.png")
    write_scenes(outside / "outside.mp4", {"teal": 2})
    (folder / "text.mp4").symlink_to(outside / "secret.txt")
    (folder / "picture.mp4").symlink_to(outside / "secret.png")
    return folder


@pytest.fixture(scope="module")
def server(folder):
    with serving(folder, "--extractor", PLUGIN) as (address, printed):
        wait_for_encoding(address)
        yield address, printed


@pytest.fixture
def address(server):
    return server[0]


def get(address, route, headers=None, **values):
    """The status and the body of an answer."""
    url = f"{address.replace('/?', f'/{route}?')}&{urlencode(values)}"
    try:
        with urlopen(Request(url, headers=headers or {})) as answer:
            return answer.status, answer.read()
    except HTTPError as error:
        return error.code, error.read()


def test_it_prints_a_local_address_with_a_token_and_the_tunnel(server):
    url = urlsplit(server[0])
    assert url.hostname == "127.0.0.1" and len(url.query.removeprefix("token=")) >= 32
    assert f"ssh -N -L {url.port}:127.0.0.1:{url.port} " in server[1]


@pytest.mark.parametrize("route", ROUTES)
def test_every_route_needs_the_token_and_a_local_host(address, route):
    values = {"q": "lime", "video": AVI, "start": 0, "end": 1, "time": 0}
    assert get(address, route, {"Host": "localhost:1"}, **values)[0] == (404 if route == "report" else 200)
    for wrong in (address.replace("token=", "other="), address[:-1], f"{address}%C3%A9"):
        assert get(wrong, route, **values)[0] == 403
    for host in ("example.org", "127.0.0.1.example.org"):
        assert get(address, route, {"Host": host}, **values)[0] == 400


@pytest.mark.parametrize("route", ["video", "clip", "thumbnail", "source", "similarity"])
def test_only_the_folders_videos_are_served(address, folder, route):
    names = ["../secret.txt", "../outside.mp4", folder.parent / "outside.mp4", "notes.txt", "", "\0"]
    for name in [*names, "text.mp4", "picture.mp4"]:
        assert get(address, route, q="lime", video=name, start=0, end=1, time=0)[0] == 404
    assert get(address, "../secret.txt")[0] == get(address, AVI)[0] == 404


@pytest.mark.parametrize(
    ("route", "values", "message"),
    [
        ("search", {"q": "?!"}, "holds no word"),
        ("search", {"q": "lime", "top": 101}, "top must be from 1 to 100"),
        ("clip", {"video": AVI, "start": "nan", "end": 2}, "start must be a number"),
        ("clip", {"video": AVI, "start": 40, "end": 50}, "old.avi lasts 30 s"),
    ],
)
def test_a_bad_question_gets_its_reason(address, route, values, message):
    status, body = get(address, route, **values)
    assert status == 400 and message in json.loads(body)["error"]


def test_a_video_is_sent_in_ranges_under_either_form_of_its_name(address, folder):
    part = (folder / MP4).read_bytes()[10:20]
    for name in (MP4, MP4.replace("e\u0301", "\u00e9")):
        assert get(address, "video", {"Range": "bytes=10-19"}, video=name) == (206, part)


def test_twenty_searches_at_once_each_get_their_own_answer(address):
    colours, together = [*MOMENTS] * 7, threading.Barrier(20)

    def best(colour):
        together.wait()
        moment = json.loads(get(address, "search", q=colour)[1])["moments"][0]
        return moment["video"]["file"], moment["start"], moment["end"]

    with ThreadPoolExecutor(20) as pool:
        assert list(pool.map(best, colours[:20])) == [MOMENTS[colour] for colour in colours[:20]]


def search(page, sentence):
    page.get_by_label("Sentence").fill(sentence)
    page.keyboard.press("Enter")


def assert_played(seen, colour):
    """The scenes before and after have other colours. A converted piece has a clock of its own."""
    name, start, end = MOMENTS[colour]
    offset = 0 if name == MP4 else start
    assert [seen["start"] + offset, seen["end"] + offset] == pytest.approx([start, end], abs=0.01)
    np.testing.assert_allclose([seen["first"], seen["last"]], [COLOURS[colour]] * 2, atol=30)


@pytest.mark.parametrize("colour", MOMENTS)
def test_from_typing_to_playing_the_right_seconds(tab, address, colour):
    name, start, end = MOMENTS[colour]
    tab.goto(address)
    search(tab, colour)
    best = tab.locator(".moment").first
    expect(best.locator(".file")).to_have_text(name)
    expect(best.locator("img")).not_to_have_js_property("naturalWidth", 0)
    assert_played(watch(tab, tab.locator("video"), best.locator(".play").click), colour)
    expect(tab.locator(".status")).to_have_text(f"{name}, 0:{start:04.1f} to 0:{end:04.1f}")


def test_the_curve_is_high_in_the_moment_alone(address):
    starts, _, scores = np.transpose(json.loads(get(address, "similarity", q="lime", video=AVI)[1]))
    assert starts[scores > 0.5].tolist() == [12, 13, 14, 15]


def test_a_click_on_the_curve_plays_on_through_converted_pieces(tab, address):
    tab.goto(f"{address}&q=lime")
    timeline = tab.locator(".timeline").first
    tab.locator("video").evaluate("video => (video.defaultPlaybackRate = 16)")
    with tab.expect_request(re.compile(r"/clip\?.*end=30")) as last:
        timeline.click(position={"x": timeline.bounding_box()["width"] / 10, "y": 20})
    assert float(parse_qs(last.value.url)["start"][0]) == pytest.approx(3 + PIECE_SECONDS, abs=0.1)


def test_a_moment_downloads_as_a_clip(tab, address, tmp_path):
    tab.goto(f"{address}&q=lime")
    with tab.expect_download() as download:
        tab.get_by_text("download").first.click()
    assert download.value.suggested_filename == "old_12.0-16.0.mp4"
    download.value.save_as(clip := tmp_path / "clip.mp4")
    assert probe(clip).duration_seconds == pytest.approx(4)
    colours = [frame.getpixel((0, 0)) for frame in read_frames(clip, [0, 3.9])]
    np.testing.assert_allclose(colours, [COLOURS["lime"]] * 2, atol=8)


def test_the_address_holds_the_sentence_and_the_filters(tab, address):
    tab.goto(address)
    search(tab, "navy")
    expect(tab.locator(".file").first).to_have_text(TS)
    tab.get_by_label("In files").fill("CAF\u00c9 img")
    search(tab, f"lime {MARKUP}")
    for step in (lambda: None, tab.reload, lambda: tab.goto(tab.url.replace("token=", "token=earlier"))):
        step()
        expect(tab.locator(".summary")).to_have_text("Not found in 1 video. These come closest:")
        assert set(tab.locator(".file").all_inner_texts()) == {MP4}
        expect(tab.get_by_label("Sentence")).to_have_value(f"lime {MARKUP}")
    expect(tab.locator(".failed")).to_contain_text("text.mp4 cannot be decoded")
    tab.evaluate("history.go(-2)")
    expect(tab.locator(".file").first).to_have_text(TS)
    expect(tab.get_by_label("In files")).to_have_value("")


def test_what_is_encoded_can_be_searched_meanwhile(tab, folder, tmp_path, monkeypatch):
    add, go_on = VideoIndex._add, threading.Event()
    monkeypatch.setattr(
        VideoIndex, "_add", lambda self, video: (self.done and go_on.wait(), add(self, video))
    )
    for name in (TS, AVI):
        shutil.copy(folder / name, tmp_path)
    library = Library(tmp_path, [tmp_path], tmp_path / "clips")
    site = create_app(library, LibrarySearch(momentgraph.load(extractor=PLUGIN), library), None, "t")
    server = make_server("127.0.0.1", 0, site, threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    tab.goto(f"http://127.0.0.1:{server.port}/?token=t&q=lime")
    expect(tab.locator("output")).to_have_text("Encoding: 1 of 2 videos can be searched")
    expect(tab.locator(".summary")).to_contain_text("Not found in 1 video")
    go_on.set()
    tab.get_by_text("search again").click()
    expect(tab.locator(".file").first).to_have_text(AVI)
    server.shutdown()


@pytest.mark.parametrize(
    ("name", "options", "plays"),
    [
        ("a.mp4", {"sound": tone(1)}, True),
        ("a.webm", {"codec": "libvpx-vp9"}, True),
        ("a.mp4", {"codec": "mpeg4"}, False),
        ("a.mp4", {"pixels": "yuv444p"}, False),
        ("a.mp4", {"sound": tone(1, rate=48000), "sound_codec": "ac3", "sound_rate": 48000}, False),
        ("a.mp4", {"stamps": [5, 5.1]}, False),
    ],
)
def test_a_file_is_sent_as_it_is_only_if_picture_sound_and_clock_suit_browsers(
    tmp_path, name, options, plays
):
    assert plays_in_browsers(write_media(tmp_path / name, [grey(0)] * 2, **options)) is plays


def test_the_command_names_what_keeps_it_from_starting(tmp_path):
    def refusal(*arguments):
        return str(CliRunner().invoke(app, ["serve", *map(str, arguments)]).exception)

    assert "is not a folder" in refusal(tmp_path / "absent")
    assert "has no videos to search" in refusal(tmp_path, "--port", 0)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal(tmp_path, "--port", taken.getsockname()[1])


def test_firefox_plays_the_right_seconds_too(address, tmp_path):
    if not ((program := shutil.which("firefox-esr")) and find_library("avcodec")):
        pytest.skip("needs firefox-esr on the PATH, and the system's libavcodec")
    with firefox(program, tmp_path) as send:

        def find(selector):
            return next(iter(send("FindElement", using="css selector", value=selector).values()))

        for colour in ("maroon", "lime"):
            send("Navigate", url=address)
            send("ElementSendKeys", id=find("[name=q]"), text=f"{colour}\ue007")  # WebDriver's Enter
            send("ExecuteScript", script=f"({WATCH})(document.querySelector('video'))", args=[])
            send("ElementClick", id=find(".play"))
            assert_played(send("ExecuteScript", script="return window.watched", args=[]), colour)
