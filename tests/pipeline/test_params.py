import pytest
import yaml

from momentgraph.errors import InputError
from momentgraph.params import load_params
from momentgraph.report.tables import Result, markdown_report
from tests.support.workspace import CHECKOUT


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
        return load_params(tmp_path / "params.yaml")

    return changed


def test_a_variant_inherits_through_its_bases(load):
    params = load(
        models={"hschg": {"epochs": 3}, "a": {"base": "hschg", "gamma": 0.5}, "b": {"base": "a", "layers": 1}}
    )
    variant = params.model("b")
    assert (variant.name, variant.epochs, variant.gamma, variant.layers, variant.tau) == (
        "hschg",
        3,
        0.5,
        1,
        0.5,
    )


def test_no_detector_runs_for_models_that_read_no_labels(load):
    assert list(load(grounding__models=["constant", "similarity"]).roles("demo-grounding")) == ["visual"]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seed": 1}, "seed: unknown key"),
        ({"models__hschg__epoch": 1}, "models.hschg.epoch: unknown key"),
        ({"models__hschg__epochs": 0}, "models.hschg.epochs: Input should be greater than 0"),
        ({"models": {"a": {"base": "b"}, "b": {"base": "a"}}}, "a -> b -> a are each other's base"),
        ({"events__models": ["visa"]}, "visa is no events model"),
        ({"events__datasets": ["absent"]}, "'absent' is not defined"),
        ({"events__datasets": ["a; b"]}, "may hold only letters"),
        ({"seeds": [1, 1]}, "1 is listed twice"),
        ({"datasets__demo_events__visual": "xlcip"}, "'xlcip' is not among the extractors"),
        ({"datasets__demo_events__audio": "xclip"}, "xclip gives no audio"),
        ({"datasets__demo_events__objects": "detr"}, "events has no objects role"),
        ({"datasets__demo_events__videos": "folder"}, "or else `demo` alone"),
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


def test_a_table_gives_mean_deviation_and_coverage_and_keeps_names_as_text():
    def seed(score):
        scores = dict.fromkeys(["r1_0.3", "r1_0.5", "r1_0.7", "miou"], score) | {"items": 10, "covered": 8}
        return Result("mine", "visa", {"a|<b>_c": {"total": scores}}, [])

    row = markdown_report("grounding", [seed(10), seed(20), seed(30)]).splitlines()[6]
    assert [cell.strip() for cell in row[2:-2].split(" | ")] == [
        r"a\|\<b\>\_c",
        "visa",
        *["20.0 ± 10.0"] * 4,
        "3",
        "8 of 10",
    ]
