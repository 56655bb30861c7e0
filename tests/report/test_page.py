"""The page, in Chromium, from footage whose names are markup of every kind."""

import csv
import json
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect, sync_playwright

from support.media import grey, tone, write_media
from support.workspace import run_stages

TEXTS = [
    "</script><script>window.broken = 1</script>",
    '<img src=x onerror="window.broken = 1"> {{ 7 * 7 }}',
    "=1+1 <!-- \\input{x} $a_b$ & 50% <v.loud me>",
]
FILE = "dir #1/<b onclick='x'> 100%20 é? {}.mp4"
ODD_SPLIT = "=<i>x</i>&\\y$^$"
SPLITS = ["train", "train", "val", "test", "test", ODD_SPLIT]
BROWSERS = ("chromium", "chromium-browser", "google-chrome")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, tiny_imagebind):
    """Video n shows 10 s, ever brighter, and is annotated from second n to n + 3."""
    folder, rows = tmp_path_factory.mktemp("page"), [("video", "start", "end", "sentence", "label", "split")]
    for number, split in enumerate(SPLITS):
        frames = [grey(10 * step + number) for step in range(20)]
        write_media(folder / "videos" / FILE.format(number), frames, rate=2, sound=tone(10))
        rows.append((FILE.format(number), number, number + 3, *[TEXTS[number % 3]] * 2, split))
    with (folder / "a.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([*rows, ("<u>lost", 0, 1, "a dog", "dog", "test")])
    params = {
        "events": {"datasets": ["e"], "models": ["background", "fine-tuned"]},
        "grounding": {"datasets": ["g"], "models": ["whole-video", "constant"]},
        "datasets": {
            "e": {"videos": folder / "videos", "annotations": "a.csv"},
            "g": {"videos": "videos", "annotations": "a.csv", "visual": "imagebind"},
        },
        "extractors": {"imagebind": {"weights": tiny_imagebind}},
        "models": {"fine-tuned": {"epochs": 3}},
    }
    run_stages(folder, params)
    return folder


@pytest.fixture(scope="module")
def browser():
    if not (chromium := next(filter(None, map(shutil.which, BROWSERS)), None)):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])


@pytest.fixture
def page(workspace, browser):
    page, faults = browser.new_page(offline=True), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith("http") and faults.append(request.url))
    page.goto((workspace / "data/report/index.html").as_uri())
    yield page
    assert (faults, page.evaluate("window.broken")) == ([], None)
    page.close()


def time_on_arrival(page, section, target, **click):
    """Where the video stands once it has answered a click."""
    video = section.locator("video")
    video.evaluate("v => { window.arrived = new Promise(go => v.onseeked = () => go(v.currentTime)) }")
    target.click(**click)
    return page.evaluate("Promise.race([window.arrived, new Promise(go => setTimeout(go, 30000))])")


@pytest.mark.parametrize("dataset", ["e", "g"])
def test_a_click_on_a_filtered_case_plays_that_moment(page, dataset):
    section = page.locator(f"#{dataset}")
    expect(section.locator(".case")).to_have_count(4)
    section.locator("[name=split]").select_option(ODD_SPLIT)
    expect(section.locator(".case .text")).to_have_text([TEXTS[2]])
    assert time_on_arrival(page, section, section.locator(".lane.true button")) == pytest.approx(5, abs=0.5)
    video = section.locator("video")
    video.evaluate("v => new Promise(go => { v.onpause = go; if (v.paused) go() })")
    assert 8 <= video.evaluate("v => v.currentTime") < 10
    expect(section.locator(".status")).to_have_text(f"{FILE.format(5)}, 0:05.0 to 0:08.0")
    strip = section.locator(".strip")
    quarter = {"x": strip.bounding_box()["width"] / 4, "y": 5}
    assert time_on_arrival(page, section, strip, position=quarter) == pytest.approx(2.5, abs=0.5)


def test_the_worst_case_comes_first_for_the_chosen_model(page, workspace):
    section = page.locator("#g")
    predicted = json.loads((workspace / "data/scores/g/constant/seed-0/predictions.json").read_text())
    start, end = next(iter(predicted["test"].values()))["span"]
    ious = [max(0, min(end, n + 3) - max(start, n)) / (max(end, n + 3) - min(start, n)) for n in (3, 4, 5)]
    expect(section.locator(".score")).to_have_text([f"IoU {100 * iou:.0f}" for iou in sorted([0, *ious])])
    section.locator("[name=model]").select_option("whole-video")
    expect(section.locator(".score")).to_have_text(["IoU 0", "IoU 30", "IoU 30", "IoU 30"])
    expect(section.locator(".where").first).to_have_text("<u>lost has no file · test")


def test_classes_filter_and_stay_text(page):
    section = page.locator("#e")
    for number in (3, 4, 5):
        section.locator("[name=tag]").select_option(TEXTS[number % 3])
        expect(section.locator(".lane.true button")).to_have_text([TEXTS[number % 3]])
        expect(section.locator(".where")).to_contain_text([FILE.format(number)])
    assert page.locator("main :is(b, i, u, v, img:not([src^='data:']))").count() == 0


def test_thumbnails_run_from_the_videos_start_to_its_end(page):
    levels = page.locator("#g .strip").first.evaluate(
        """async image => {
            await image.decode();
            const context = new OffscreenCanvas(image.naturalWidth, image.naturalHeight).getContext("2d");
            context.drawImage(image, 0, 0);
            const middles = [0.5, 6.5, 11.5].map(n => n * image.naturalWidth / 12);
            return middles.map(x => context.getImageData(x, 30, 1, 1).data[0]);
        }"""
    )
    np.testing.assert_allclose(levels, [4, 104, 194], atol=6)


def test_the_page_holds_the_scores_curves_and_audit(page):
    row = page.locator("#g tr", has_text=ODD_SPLIT).filter(has_text="whole-video").first
    expect(row).to_contain_text("30.0")  # 3 of 10 s
    assert len(page.locator("#e polyline").first.get_attribute("points").split()) >= 3
    expect(page.locator("#g table", has_text="Shared between")).to_contain_text("train and test")
    expect(page.locator("#e details", has_text="Problems")).to_contain_text("<u>lost has no file")


def test_moved_videos_play_once_their_folder_is_chosen(page, workspace, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    shutil.copy(workspace / "data/report/index.html", tmp_path / "a/b")
    page.goto((tmp_path / "a/b/index.html").as_uri())
    section = page.locator("#g")
    section.locator(".case", has_text=FILE.format(4)).locator(".lane.true button").click()
    expect(section.locator(".status")).to_contain_text("is not where it was")
    section.get_by_label("choose their folder").set_input_files(workspace / "videos")
    expect(section.locator("video")).to_have_js_property("videoWidth", 32)
    assert section.locator("video").evaluate("v => v.currentTime") >= 4


def test_a_split_name_stays_text_in_the_other_tables(workspace):
    report = workspace / "data/report"
    rows = csv.DictReader((report / "grounding.csv").read_text().splitlines())
    assert {row["split"] for row in rows} == {"test", f"'{ODD_SPLIT}"}
    assert r"=\textless{}i\textgreater{}x" in (report / "grounding.tex").read_text()
    assert r"=\<i\>x\</i\>\&\\y" in (report / "grounding.md").read_text()
