"""The report page, in Chromium, from footage whose names are markup of every kind."""

import csv
import json
import re
import shutil
import threading
import unicodedata
from contextlib import chdir
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from playwright.sync_api import expect

from momentgraph.cli.main import stage
from momentgraph.pipeline.layout import Run
from momentgraph.web.charts import training_charts
from support.browsing import serving, watch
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
# For video 4, which holds class 1 from 4 to 7 s and class 0 from 5 to 6 s.
PREDICTED = [(TEXTS[1], 4, 8), (TEXTS[2], 5, 7), (TEXTS[0], 8, 9)]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory, tiny_imagebind):
    """Video n shows 10 s, ever brighter, and is annotated from second n to n + 3."""
    folder, rows = tmp_path_factory.mktemp("page"), [("video", "start", "end", "sentence", "label", "split")]
    for number, split in enumerate(SPLITS):
        frames = [grey(10 * step + number) for step in range(20)]
        write_media(folder / "videos" / FILE.format(number), frames, rate=2, sound=tone(10))
        rows.append((FILE.format(number), number, number + 3, *[TEXTS[number % 3]] * 2, split))
    rows.append(("<u>lost", 0, 1, "a dog", "dog", "test"))
    for name, more in {"g": [], "e": [(FILE.format(4), 5, 6, "", TEXTS[0], "test")]}.items():
        with (folder / f"{name}.csv").open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows(rows + more)
    params = {
        "events": {"datasets": ["e"], "models": ["background", "fine-tuned"]},
        "grounding": {"datasets": ["g"], "models": ["whole-video", "constant"]},
        "seeds": [0, 1],
        "datasets": {
            "e": {"videos": folder / "videos", "annotations": "e.csv"},
            "g": {"videos": "videos", "annotations": "g.csv", "visual": "imagebind"},
        },
        "extractors": {"imagebind": {"weights": tiny_imagebind}},
        "models": {"fine-tuned": {"epochs": 3}},
    }
    run_stages(folder, params)
    file = folder / Run("e", "fine-tuned", 0).predictions
    predictions = json.loads(file.read_text())
    spans = [{"label": label, "start": start, "end": end} for label, start, end in PREDICTED]
    predictions["test"][FILE.format(4).removesuffix(".mp4")] = spans
    file.write_text(json.dumps(predictions))
    with chdir(folder):
        stage("report")
    return folder


@pytest.fixture
def page(workspace, tab):
    tab.goto((workspace / "data/report/index.html").as_uri())
    return tab


@pytest.fixture
def moved_page(workspace, tab, tmp_path):
    (tmp_path / "data/report").mkdir(parents=True)
    shutil.copy(workspace / "data/report/index.html", tmp_path / "data/report")
    tab.goto((tmp_path / "data/report/index.html").as_uri())
    return tab


def case(page, dataset, number):
    return page.locator(f"#{dataset} .case", has_text=FILE.format(number))


def copy_video(workspace, number, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return shutil.copy(workspace / "videos" / FILE.format(number), path)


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
    assert time_on_arrival(page, section, section.locator(".lane .true")) == pytest.approx(5, abs=0.5)
    rests = "v => v.paused && !v.seeking && 7.99 < v.currentTime && v.currentTime < 8"
    page.wait_for_function(rests, arg=section.locator("video").element_handle())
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
        expect(section.locator(".case")).to_have_count(2 if number == 3 else 1)
        expect(case(page, "e", number).locator(".true").first).to_have_text(TEXTS[number % 3])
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


def test_the_page_holds_the_scores_and_the_audit(page):
    row = page.locator("#g details tr", has_text=ODD_SPLIT).filter(has_text="whole-video").first
    expect(row).to_contain_text("30.0")  # 3 of 10 s
    expect(page.locator("#g table", has_text="Shared between")).to_contain_text("train and test")
    expect(page.locator("#e details", has_text="Problems")).to_contain_text("<u>lost has no file")


def test_a_table_marks_its_best_scores(page):
    rows = page.locator("#g table").first.locator("tbody tr")
    read = "all => all.map(cell => [cell.innerText, getComputedStyle(cell).fontWeight])"
    cells = [row.locator(".number").evaluate_all(read) for row in rows.all()]
    means = np.array([[float(text.split()[0]) for text, _ in row] for row in cells])
    is_bold = np.array([[weight == "700" for _, weight in row] for row in cells])
    assert (is_bold == (means == means.max(axis=0))).all() and not is_bold.all()
    expect(page.locator("#g .spanners th")).to_contain_text([ODD_SPLIT])
    expect(page.locator("#g aside .legend li:has(.lesser)")).to_have_text("second and third guess")
    expect(page.locator("mark")).to_have_count(0)


def test_generated_data_is_marked(tab, tmp_path, tiny_clip):
    params = {
        "grounding": {"datasets": ["g"], "models": ["constant"]},
        "datasets": {"g": {"demo": {"videos": 14}, "visual": "clip"}},
        "extractors": {"clip": {"weights": tiny_clip, "step_seconds": 4}},
    }
    run_stages(tmp_path, params)
    tab.goto((tmp_path / "data/report/index.html").as_uri())
    expect(tab.locator("h1 mark")).to_have_text("generated data")
    expect(tab.locator(".notice")).to_contain_text("Generated data")


def test_back_and_reload_keep_the_list_with_its_form(page, tmp_path):
    page.locator("#g [name=model]").select_option("whole-video")
    page.locator("#g [name=order]").select_option("best")
    page.locator("#g [value=constant]").check()
    (tmp_path / "other.html").write_text("elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    for step in (page.go_back, page.reload):
        step()
        expect(page.locator("#g [name=model]")).to_have_value("whole-video")
        expect(page.locator("#g [value=constant]")).to_be_checked()
        expect(page.locator("#g .case").first.locator(".name")).to_have_text(
            ["truth", "whole-video", "constant"]
        )
        expect(page.locator("#g .case").first.locator(".score").first).to_have_text("IoU 30")


def test_a_new_filter_shows_the_first_rows(page):
    page.set_viewport_size({"width": 1200, "height": 300})
    scroller = page.locator("#g .list")
    assert scroller.evaluate("list => (list.scrollTop = 1000, list.scrollTop)") > 0
    page.locator("#g [name=order]").select_option("best")
    assert scroller.evaluate("list => list.scrollTop") == 0


@pytest.mark.parametrize(
    ("words", "numbers"),
    [("ONERROR  img", [4]), ("e\u0301? window", [3, 4]), ("\u00e9? 5.mp4", [5]), ("onerror dog", [])],
)
def test_a_search_needs_every_word_in_any_order_and_either_unicode_form(page, words, numbers):
    page.locator("#g [name=search]").fill(words)
    expect(page.locator("#g .case")).to_have_count(len(numbers))
    assert all(case(page, "g", number).count() == 1 for number in numbers)


def test_compared_models_get_a_lane_each_and_the_widest_gap_comes_first(page):
    expect(page.locator("#g [value=disagreement]")).to_be_disabled()
    page.locator("#g [value=whole-video]").check()
    page.locator("#g [name=order]").select_option("disagreement")
    expect(case(page, "g", 3).locator(".name")).to_have_text(["truth", "constant", "whole-video"])
    scores = [int(text.split()[1]) for text in page.locator("#g .score").all_inner_texts()]
    gaps = np.abs(np.diff(np.reshape(scores, (4, 2)))).ravel().tolist()
    assert gaps == sorted(gaps, reverse=True) and gaps[0] > gaps[-1]


def test_overlapping_events_get_lanes_and_wrong_and_unseen_classes_stand_out(page):
    truth, predicted = case(page, "e", 4).locator(".track").all()
    expect(truth.locator(".lane")).to_have_text([TEXTS[1], TEXTS[0]])
    expect(predicted.locator(".lane")).to_have_text([TEXTS[1] + TEXTS[0], TEXTS[2]])
    expect(predicted.locator(".predicted")).to_have_text([TEXTS[1]])
    expect(predicted.locator(".wrong")).to_have_text([TEXTS[0], TEXTS[2]])
    expect(predicted.locator(".wrong").first).to_have_css("background-image", re.compile("gradient"))
    expect(predicted.locator(".unseen")).to_have_text([TEXTS[2]])


def test_charts_name_the_measure_mark_the_kept_epoch_and_tell_seeds_apart(page, workspace):
    validation, loss, *_ = page.locator("#e figure").all()
    expect(validation.locator("figcaption")).to_have_text("validation Avg")
    expect(loss.locator("figcaption")).to_contain_text("loss: ")
    dashes = loss.locator("polyline").evaluate_all("all => all.map(e => getComputedStyle(e).strokeDasharray)")
    assert len(set(dashes)) == 2
    file = workspace / Run("e", "fine-tuned", 0).curves / "plots/metrics/validation.tsv"
    kept = np.loadtxt(file, skiprows=1)[:, -1].argmax() + 1
    expect(validation.locator("circle").first).to_have_text(f"fine-tuned, seed 0: epoch {kept} was kept")
    overhangs = "svg => [...svg.querySelectorAll('text')].filter(t => t.getBBox().x < svg.viewBox.baseVal.x)"
    assert loss.locator("svg").evaluate(overhangs) == []


def test_values_that_never_change_get_a_line_of_text_and_no_chart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run = Run("e", "m", 0)
    logged = {"a/flat": [1, 0.999999, 1], "a/moves": [7.69e-5, 7.7e-5, 7.71e-5], "loss_b": [3, 2, 1]}
    for name, values in (logged | {"validation": [10, 30, 30]}).items():
        (file := run.curves / f"plots/metrics/{name}.tsv").parent.mkdir(parents=True, exist_ok=True)
        file.write_text("step\tvalue\n" + "".join(f"{n}\t{value}\n" for n, value in enumerate(values)))
    charts = training_charts([run], "Avg")
    assert [chart.title for chart in charts.main + charts.others] == ["validation Avg", "loss: b", "a: moves"]
    assert charts.constants == {"a: flat": "1 in m"}
    assert charts.main[0].kept == {run: (2, 120, 0)}
    assert "7.7e-05" in charts.others[0].ticks


def test_a_web_server_that_cannot_seek_gets_a_message_and_no_wrong_seconds(tab, workspace):
    with ThreadingHTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=workspace)
    ) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        tab.goto(f"http://127.0.0.1:{server.server_port}/data/report/")
        case(tab, "g", 4).locator(".true").click()
        expect(tab.locator("#g .status")).to_contain_text("This web server cannot seek")
        expect(tab.locator("#g video")).to_have_js_property("readyState", 0)
        server.shutdown()


def test_the_served_report_plays_a_span_and_rests_on_its_last_frame(tab, workspace):
    with serving(workspace) as (_, printed):
        tab.goto(re.search(r"Report +(\S+)", printed)[1])
        for dataset in ("e", "g"):  # an absolute path to the videos, and a relative one
            seen = watch(tab, tab.locator(f"#{dataset} video"), case(tab, dataset, 5).locator(".true").click)
            assert seen["start"] == pytest.approx(5, abs=0.01)
            assert seen["last"] == pytest.approx([155] * 3, abs=3)  # the next frame's level is 165
        expect(tab.get_by_role("link", name="search")).to_be_visible()


def choose_folder(page, folder):
    case(page, "g", 4).locator(".true").click()
    expect(page.locator("#g .status")).to_contain_text("is not where it was")
    page.locator("#g").get_by_label("choose their folder").set_input_files(folder)


def expect_video_4(page):
    expect(page.locator("#g .status")).to_have_text(f"{FILE.format(4)}, 0:04.0 to 0:07.0")
    expect(page.locator("#g video")).to_have_js_property("videoWidth", 32)
    assert page.locator("#g video").evaluate("v => v.currentTime") >= 4


def test_of_two_files_with_one_name_the_right_one_plays(moved_page, workspace, tmp_path):
    for decoy in ("a", "z"):
        write_media(tmp_path / "copies" / decoy / FILE.format(4), [grey(0, side=64)] * 20, rate=2)
    copy_video(workspace, 4, tmp_path / "copies/m" / unicodedata.normalize("NFD", FILE.format(4)))
    choose_folder(moved_page, tmp_path / "copies")
    expect_video_4(moved_page)
    expect(moved_page.locator("#g .elsewhere")).to_be_visible()


def test_the_viewer_is_asked_where_name_and_size_do_not_tell(moved_page, tmp_path):
    for name, side in (("a", 64), ("b", 32)):
        write_media(tmp_path / "copies" / name / FILE.format(4), [grey(0, side)] * 20, rate=2)
    choose_folder(moved_page, tmp_path / "copies")
    expect(moved_page.locator("#g .status")).to_contain_text("Which file is")
    moved_page.locator("#g .copies button", has_text="copies/b/").click()
    expect_video_4(moved_page)


def test_a_linked_video_plays_with_its_accents_in_the_other_form(moved_page, workspace, tmp_path):
    copy_video(workspace, 4, tmp_path / "videos" / unicodedata.normalize("NFD", FILE.format(4)))
    case(moved_page, "g", 4).locator(".true").click()
    expect_video_4(moved_page)


def test_a_split_name_stays_text_in_the_other_tables(workspace):
    report = workspace / "data/report"
    rows = csv.DictReader((report / "grounding.csv").read_text().splitlines())
    assert {row["split"] for row in rows} == {"test", f"'{ODD_SPLIT}"}
    assert r"=\textless{}i\textgreater{}x" in (report / "grounding.tex").read_text()
    assert r"=\<i\>x\</i\>\&\\y" in (report / "grounding.md").read_text()
