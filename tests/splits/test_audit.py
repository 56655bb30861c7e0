"""The audit counts bad rows as they were given, whether or not cleaning has removed them."""

import json

import pytest
from typer.testing import CliRunner

from momentgraph.cli.splits import app
from momentgraph.datasets.annotations import read_queries
from momentgraph.language.records import Frame, Parse
from momentgraph.splits.assign import assign_splits
from momentgraph.splits.audit import audit_splits
from momentgraph.splits.folder import read_folder
from momentgraph.splits.settings import SplitSettings

PARSES = {"a dog": Parse(("a", "dog"), (Frame((), ()),), ("a", "dog"), ("DET", "NOUN"))}
SPANS = {
    "train": [*((f"v{number}", 0, 5) for number in range(12)), ("v0", 0, 5), ("v1", 7, 3), ("v2", 4, 4)],
    "test": [("w0", 0, 5), ("w1", 8, 12), ("w2", 11, 12), ("w2", 0, 5), ("w2", 0, 5), ("w2", 0, 5)],
}
EXPECTED = {"train": [2, 0, 1], "test": [0, 2, 2]}  # reversed or empty, overlong, repeated


@pytest.fixture(params=["csv", "json"])
def write(request, tmp_path):
    def write(name, spans):
        if request.param == "csv":
            text = "\n".join(
                ["video,start,end,sentence,duration", *(f"{v},{s},{e},a dog,10" for v, s, e in spans)]
            )
        else:
            times = {video: [span for own, *span in spans if own == video] for video, *_ in spans}
            text = json.dumps(
                {
                    v: {"duration": 10, "timestamps": t, "sentences": ["a dog"] * len(t)}
                    for v, t in times.items()
                }
            )
        (path := tmp_path / f"{name}.{request.param}").write_text(text)
        return path

    return write


def bad_rows(dataset, splits=None):
    audit = audit_splits(dataset, splits or assign_splits(dataset, SplitSettings(), PARSES), PARSES)
    return {split: list(counts.values())[2:] for split, counts in audit.counts.items()}


def test_rows_count_the_same_before_and_after_cleaning(write, tmp_path):
    files = [write(split, spans) for split, spans in SPANS.items()]
    assert bad_rows(*read_folder(tmp_path)) == EXPECTED
    cleaned = bad_rows(read_queries(files))
    assert cleaned["test"] == EXPECTED["test"]
    assert list(map(sum, zip(cleaned["train"], cleaned["val"], strict=True))) == EXPECTED["train"]


def test_rows_that_name_no_split_are_counted_before_splitting(write):
    dataset = read_queries([write("moments", SPANS["train"] + SPANS["test"])])
    assert bad_rows(dataset)["before splitting"] == [2, 2, 3]


def test_the_command_names_a_file_that_it_does_not_read(write, tmp_path):
    *_, extra = (write(split, spans) for split, spans in (SPANS | {"extra": SPANS["test"]}).items())
    result = CliRunner().invoke(app, ["audit", str(tmp_path), "--json"])
    assert f"{extra.name} is not read" in result.stderr
    assert list(json.loads(result.stdout)["counts"]) == ["train", "test"]
