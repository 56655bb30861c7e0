import csv
import io
import re

import numpy as np
import pytest

from momentgraph.metrics.paired import Outcome, paired_difference
from momentgraph.models.catalogue import VARIANTS
from momentgraph.models.settings import TrainingSettings
from momentgraph.pipeline.plan import find_model
from momentgraph.report.markup import csv_text, latex, markdown
from momentgraph.report.results import Result
from momentgraph.report.tables import published_records, tabulate
from support.workspace import CHECKOUT

SPLIT = r"=a|<b>_c&\input{x}%"


def result(model, score):
    scores = dict.fromkeys(["acc", "seg", "eve", "avg"], score) | {"items": 10, "covered": 8}
    outcomes = {str(video): Outcome(str(video), ("total",), score + video - 4.5) for video in range(10)}
    return Result(
        model, {SPLIT: {"total": scores}}, {SPLIT: outcomes}, 1200, {"visual": "xclip (1)"}, False, []
    )


RESULTS = [result("base", 15), *(result("ours", score) for score in (10, 20, 30))]
RECORDS, TABLE = tabulate("events", "mine", RESULTS, "base")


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
    assert r"ours & 20.0 $\pm$ 10.0 & " in text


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


@pytest.mark.parametrize("task", ["events", "grounding"])
def test_the_published_rows_name_models_of_their_task(task):
    assert {find_model(row["model"], {}).task for row in published_records(task) if row["model"]} == {task}


@pytest.mark.parametrize("model", ["hschg", "visa-assl"])
def test_the_manual_accounts_for_every_setting_of_a_papers_model(model):
    settings = find_model(model, {})
    code = " ".join(re.findall("`.+?`", (CHECKOUT / f"docs/{settings.task}.md").read_text()))
    assert settings.model_dump().keys() - TrainingSettings.model_fields.keys() <= set(
        re.findall(r"\w+", code)
    )
