import csv
import io
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest

from momentgraph.metrics.paired import Outcome, paired_difference
from momentgraph.models.catalogue import VARIANTS
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.plan import find_model
from momentgraph.report.markup import Best, csv_text, latex, markdown
from momentgraph.report.published import published_records, published_table
from momentgraph.report.results import Result
from momentgraph.report.tables import tabulate
from support.workspace import CHECKOUT

SPLIT = r"=a|<b>_c&\input{x}%"


def result(model, score):
    scores = dict.fromkeys(["acc", "seg", "eve", "avg"], score) | {"items": 10, "covered": 8}
    outcomes = {str(video): Outcome(str(video), ("total",), score + video - 4.5) for video in range(10)}
    return Result(
        model, {SPLIT: {"total": scores}}, {SPLIT: outcomes}, 1200, {"visual": "xclip (1)"}, False, []
    )


RESULTS = [result("base", 15), *(result("ours", score) for score in (10, 20, 30))]
RECORDS, _, TABLE, *_ = tabulate("events", "mine", RESULTS, "base", ["avg"])


def test_markdown_gives_mean_deviation_difference_and_coverage():
    line = markdown(TABLE).splitlines()[5]
    assert [cell.strip() for cell in line[2:-2].split(" | ")] == [
        r"=a\|\<b\>\_c\&\\input{x}%, total",
        "ours",
        *["20.0 ± 10.0"] * 4,
        # Three draws all hit the worst seed, or all the best, once in 27 times, which is over 2.5%.
        "+5.0 (-5.0, +15.0)",
        "3",
        "8 of 10",
        "1,200",
    ]


def test_latex_keeps_names_as_text():
    text = latex(TABLE)
    assert r"=a\textbar{}\textless{}b\textgreater{}\_c\&\textbackslash{}input\{x\}\%" in text
    assert r"ours & 20.0{\scriptsize$\pm$10.0} & " in text


def test_csv_holds_numbers_and_no_formula():
    base, ours = csv.DictReader(io.StringIO(csv_text(RECORDS)))
    assert (base["split"], base["difference"], base["avg_deviation"]) == (f"'{SPLIT}", "", "")
    assert [float(ours[key]) for key in ("avg", "avg_deviation", "difference_low", "seeds")] == [
        20,
        10,
        -5,
        3,
    ]
    assert ours["features"] == "visual: xclip (1)"


def test_the_interval_is_that_of_the_paired_differences_of_whole_videos():
    random = np.random.default_rng(0)
    hardness, gains = random.normal(50, 30, 400), random.normal(2, 5, 400)
    # Each video's five items are copies, which tell no more than one.
    ours, theirs, videos = (np.repeat(values, 5) for values in (hardness + gains, hardness, np.arange(400)))
    mean, low, high = paired_difference([ours], [theirs], videos)
    margin = 1.96 * gains.std() / 20
    assert mean == pytest.approx(gains.mean())
    assert (low, high) == pytest.approx((mean - margin, mean + margin), abs=0.05)


def test_each_events_variant_changes_one_or_two_settings_and_inherits_the_rest():
    for name, entry in VARIANTS.items():
        if (base := find_model(entry["base"], {})).task == "events":
            assert 1 <= len(set(find_model(name, {})) - set(base)) <= 2
    assert find_model("hschg-no-bsc", {"hschg": {"epochs": 3, "bsc": True}}).model_dump().items() >= {
        ("epochs", 3),
        ("bsc", False),
    }


def test_a_users_model_may_have_a_variants_name():
    assert find_model("hschg-cosine", {"hschg-cosine": {"base": "hschg", "layers": 1}}).penalty == "cone"


@pytest.mark.parametrize(("task", "preset"), [("events", "ov-avebench"), ("grounding", "charades-cg")])
def test_the_published_rows_are_one_benchmarks_and_name_models_of_their_task(task, preset):
    rows = published_records(task, preset)
    assert {find_model(row["model"], {}).task for row in rows if row["model"]} == {task}
    assert {row["benchmark"].lower() for row in rows} == {preset}
    assert all(row["source"] for row in rows)
    assert published_records(task, "qvhighlights") == []


def grounded(model, scores, groups=("total", "verb-noun"), notes=()):
    """A result with one score for each split, and half of it in every group but the total."""
    metrics = {
        split: {
            group: dict.fromkeys(["r1_0.5", "r1_0.7", "miou", "new"], score / (1 + (group != "total")))
            | {"items": 4, "covered": 4 - (split == "b")}
            for group in groups
        }
        for split, score in scores.items()
    }
    outcomes = {split: {"q": Outcome("v", ("total",), score)} for split, score in scores.items()}
    return Result(model, metrics, outcomes, 0, {}, False, list(notes))


def test_the_papers_table_has_models_down_splits_across_and_the_best_in_bold():
    theirs = replace(grounded("theirs", {"a": 30.04, "b": 50}), is_imported=True)
    results = [grounded("ours", {"a": 20, "b": 10}), grounded("ours", {"a": 40, "b": 10}), theirs, theirs]
    tables = tabulate("grounding", "mine", results, "ours", ["r1_0.5", "miou"])
    assert tables.paper.header == ["Model", "a, R@1 0.5", "a, mIoU", "b, R@1 0.5", "b, mIoU"]
    assert tables.paper.rows == [
        ["ours", "30.0 ± 14.1", "30.0 ± 14.1", "10.0 ± 0.0", "10.0 ± 0.0"],
        ["theirs", "30.0", "30.0", "50.0", "50.0"],
    ]
    bold = [[isinstance(cell, Best) for cell in row[1:]] for row in tables.paper.rows]
    assert bold == [[True, True, False, False], [True] * 4]
    assert "ours, theirs: only 3 of the 4 items of b are covered" in tables.paper.notes[1]
    assert "| **50.0** |" in re.sub(" +", " ", markdown(tables.paper))
    assert r"\multicolumn{2}{c}{b} \\ \cmidrule(lr){2-3}\cmidrule(lr){4-5}" in latex(tables.paper)
    assert tables.totals.rows[-1] == ["b", "theirs", "50.0", "50.0", "+40.0 (+40.0, +40.0)", "", "3 of 4", ""]
    assert tables.breakdown.rows[-1] == ["b", "theirs", "50.0", "25.0"]
    assert "new" in tables.full.header


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex and booktabs")
def test_the_latex_compiles_and_fits_the_page_whatever_the_names(tmp_path):
    splits = dict.fromkeys([SPLIT, "novel_composition", "novel_word", "[é] 😀\x07", "*"], 55.5)
    groups = ("total", "verb-noun", "adjective-noun", "noun-noun", "preposition-noun", "shuffled words")
    results = [grounded(f"model_{n % 10}", splits, groups, [SPLIT, "ñ ą Ж 中文.mp4"]) for n in range(20)]
    _, paper, _, *rest = tabulate("grounding", "my_data", results, None, ["r1_0.5", "r1_0.7", "miou"])
    quoted = [("events", "ov-avebench"), ("grounding", "charades-cg")]
    tables = [paper, *rest, *(published_table(task, published_records(task, name)) for task, name in quoted)]
    preamble = r"\documentclass[twocolumn]{article}\usepackage{booktabs}\textwidth=17.4cm\textheight=22.5cm"
    body = "\n".join(map(latex, tables))
    (tmp_path / "paper.tex").write_text(rf"{preamble}\begin{{document}}Text. {body}\end{{document}}", "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=batchmode", "paper.tex"], cwd=tmp_path, check=False)
    log = (tmp_path / "paper.log").read_text("latin-1")
    assert (done.returncode, re.findall("^!.*|Overfull.*|Float too large.*", log, re.M)) == (0, [])


@pytest.mark.parametrize(("model", "page"), [("hschg", "events"), ("visa-assl", "visa")])
def test_the_manual_accounts_for_every_setting_of_a_papers_model(model, page):
    settings = find_model(model, {})
    text = "".join((CHECKOUT / f"docs/{name}.md").read_text() for name in (page, settings.task))
    code = " ".join(re.findall("`.+?`", text))
    assert settings.model_dump().keys() - TrainingSettings.model_fields.keys() <= set(
        re.findall(r"\w+", code)
    )
