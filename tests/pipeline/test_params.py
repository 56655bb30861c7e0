import sys

import pytest
import yaml

from momentgraph.pipeline.loading import load_plans, named_extractor
from momentgraph.utils.errors import InputError
from support.workspace import CHECKOUT


@pytest.fixture
def load(tmp_path):
    def changed(**changes):
        params = yaml.safe_load((CHECKOUT / "params.yaml").read_text())
        for path, value in changes.items():
            *parents, key = path.split("__")
            section = params
            for parent in parents:
                section = section.setdefault(parent.replace("_", "-"), {})
            section[key] = value
        (tmp_path / "params.yaml").write_text(yaml.safe_dump(params))
        return load_plans(tmp_path / "params.yaml")

    return changed


def test_a_variant_inherits_through_its_bases(load):
    params = load(
        models={"hschg": {"epochs": 3}, "a": {"base": "hschg", "gamma": 0.5}, "b": {"base": "a", "layers": 1}}
    )
    variant = params["demo-events"].model("b")
    assert (variant.name, variant.epochs, variant.gamma, variant.layers, variant.tau) == (
        "hschg",
        3,
        0.5,
        1,
        0.5,
    )


def test_no_detector_runs_for_models_that_read_no_labels(load):
    assert list(load(grounding__models=["constant", "similarity"])["demo-grounding"].roles) == ["visual"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed: unknown key"),
        ({"models__hschg__epoch": 1}, "models.hschg.epoch: unknown key"),
        ({"models__hschg__epochs": 0}, "models.hschg.epochs: Input should be greater than 0"),
        ({"models": {"a": {"base": "b"}, "b": {"base": "a"}}}, "a -> b -> a are each other's base"),
        ({"events__models": ["visa"], "grounding__models": []}, "visa is no events model"),
        ({"events__datasets": ["absent"]}, "'absent' is not defined"),
        ({"events__datasets": ["a; b"]}, "may hold only letters"),
        ({"seeds": [1, 1]}, "1 is listed twice"),
        ({"datasets__demo_events__visual": "xlcip"}, "'xlcip' is not among the extractors"),
        ({"datasets__demo_events__audio": "xclip"}, "xclip gives no audio"),
        ({"datasets__demo_events__objects": "detr"}, "events has no objects role"),
        ({"datasets__demo_events__videos": "folder"}, "`demo` generates its own"),
        (
            {"extractors__xclip": {"text": "imagebind"}, "extractors__imagebind__sha256": "0" * 64},
            "lives in another space",
        ),
        ({"extractors__xclip": {"text": "detr"}}, "detr, which has no text tower"),
        ({"extractors__mine": {"base": "imported", "path": "a"}}, "mine.trained_on: must be given"),
        ({"datasets__demo_grounding__visual": "i3d"}, "similarity compares visual features with text"),
        (
            {"datasets__demo_events__preset": "charades"},
            "'charades' is not among the presets .activitynet-captions",
        ),
        ({"datasets__demo_events__streams": {"words": "clip"}}, "'words' is no name for a further stream"),
        ({"datasets__demo_events__streams": {"../a": "clip"}}, "'../a' is no name for a further stream"),
        ({"events__datasets": ["charades-cg"]}, "belongs under grounding"),
        ({"extractors__xclip": {"step_seconds": 2}}, "need the same step_seconds"),
        (
            {"datasets__demo_events__audio": "imagebind", "extractors__imagebind__sha256": "0" * 64},
            "share no space",
        ),
    ],
)
def test_a_wrong_setting_is_named(load, changes, message):
    with pytest.raises(InputError, match=message):
        load(**changes)


def test_the_models_section_overrides_a_data_sets_defaults(load):
    hschg = load(models__hschg__epochs=3)["demo-events"].model("hschg")
    assert (hschg.epochs, hschg.learning_rate) == (3, 1e-4)


def test_a_preset_gives_the_papers_settings_until_they_are_changed(load):
    selected = {"grounding": {"datasets": ["activitynet-cg"], "models": ["visa"]}}
    plan = load(**selected)["activitynet-cg"]
    visa = plan.model("visa")
    assert [kind.name for kind in plan.roles.values()] == ["i3d", "i3d", "faster-rcnn"]
    assert (plan.parser.name, plan.word_vectors.name, plan.split.source) == ("srl-bert", "glove", "published")
    assert (visa.width, visa.learning_rate, visa.batch_size) == (384, 1e-4, 32)
    assert visa.segment_seconds == plan.roles["actions"].step_seconds == 32 / 30
    plan = load(**selected, parser={"name": "spacy"}, word_vectors={"name": "glove", "weights": "mine.txt"})[
        "activitynet-cg"
    ]
    assert (plan.parser.weights, plan.word_vectors.name, plan.word_vectors.weights.name) == (
        None,
        "glove",
        "mine.txt",
    )


@pytest.mark.parametrize("off", ["none", None])
def test_a_role_can_be_turned_off_and_a_section_left_empty(load, off):
    assert list(load(datasets__demo_grounding__objects=off, models=None)["demo-grounding"].roles) == [
        "visual",
        "actions",
    ]


def test_another_projects_params_do_not_stop_the_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text("train: {epochs: 3}")
    assert named_extractor("xclip", "here").weights == "here"


@pytest.mark.parametrize(
    ("entries", "needed"),
    [
        ({"xclip": {"base": "stranger:Model"}}, "stranger:Model"),
        ({"xclip": {"base": "a"}, "a": {"base": "stranger:Model"}}, "stranger:Model"),
        ({"xclip": {"text": "stranger:Model"}}, "stranger:Model"),
        ({"xclip": {"text": "a"}, "a": {"base": "stranger:Model"}}, "stranger:Model"),
        ({"xclip": {"base": "clip"}}, "clip"),
        ({"xclip": {"weights": "stranger/model"}}, "stranger/model"),
        ({"xclip": {"revision": "0" * 40}}, "microsoft/xclip-base-patch32"),
    ],
)
def test_the_current_folder_brings_in_nothing_untrusted(tmp_path, monkeypatch, entries, needed):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", before := [entry for entry in sys.path if entry])
    before = list(before)
    (tmp_path / "stranger.py").write_text("open('ran', 'w')\nclass Model:\n    roles = ('visual', 'text')")
    (tmp_path / "params.yaml").write_text(yaml.safe_dump({"extractors": entries}))
    with pytest.raises(InputError, match=f"--trust {needed}`"):
        named_extractor("xclip")
    assert sys.path == before and not (tmp_path / "ran").exists()
    assert "visual" in named_extractor("xclip", trusted=[needed]).roles


def test_the_current_folder_may_change_a_setting_or_add_an_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    entries = {"xclip": {"step_seconds": 2}, "large": {"base": "clip", "weights": "owner/large"}}
    (tmp_path / "params.yaml").write_text(yaml.safe_dump({"extractors": entries}))
    assert named_extractor("xclip").step_seconds == 2
    assert named_extractor("xclip", "owner/other").weights == "owner/other"
    assert named_extractor("large").weights == "owner/large"


def test_a_path_may_start_at_home(load, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    files = {"videos": "~/v", "annotations": ["~/a.csv"]}
    plan = load(
        parser={"name": "srl-bert", "weights": "~/srl"}, events={}, datasets={"demo-grounding": files}
    )["demo-grounding"]
    assert [plan.videos, *plan.annotations(), plan.parser.weights] == [
        tmp_path / n for n in ("v", "a.csv", "srl")
    ]
