"""A model folder and one long file, through the command line, far from any workspace."""

import json

import numpy as np
import pytest
import torch
from torch import nn
from typer.testing import CliRunner

from momentgraph.cli.main import app
from momentgraph.extractors.base import Extractor, Pictures, Text, Tower
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.models.grounding import GroundingModel
from momentgraph.pipeline.loading import named_extractor
from momentgraph.training.components import record_extractor
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from support.media import write_media

PLUGIN = "tests.inference.test_new_video:Colours"
# 31:10 to 31:30. Windows of 30 s start every 10 s, so the edges of two cut through it.
START, END = 1870, 1890


class UnitLength(nn.Module):
    def forward(self, rows):
        return nn.functional.normalize(rows[:, :3].float(), dim=1)


class Colours(Extractor):
    """A picture is its mean colour. A text is red if it says so, and otherwise green."""

    roles = ("visual", "text")

    def tower(self, role):
        if role == "text":
            return Tower(Text(), lambda text: np.array([1, 0, 0] if "red" in text else [0, 1, 0]), UnitLength)
        return Tower(
            Pictures(), lambda frames: np.float32(frames[0]).mean(axis=(0, 1)), UnitLength, cpu_batch=600
        )


class RedRows(GroundingModel):
    """Answers with a window's red rows, and is sure of the query only where there are some."""

    def __init__(self):
        super().__init__(SimilaritySettings(), {})
        self.weight = nn.Parameter(torch.ones(1))

    def answer(self, batch):
        answers = []
        for rows, times in zip(batch.streams["visual"], batch.grids(), strict=True):
            red = times[rows[: len(times), 0].numpy() > 0.5]
            answers.append([[red[0, 0], red[-1, 1], 0.9] if len(red) else [3, 7, 0.01]])
        return torch.tensor(answers)

    def answer_with_presence(self, batch):
        return (spans := self.answer(batch)), spans[:, 0, 2]


@pytest.fixture(scope="module")
def locate(tmp_path_factory):
    folder, settings = tmp_path_factory.mktemp("elsewhere"), SimilaritySettings()
    colours = [(200, 0, 0) if START <= second < END else (0, 0, 200) for second in range(0, 2400, 10)]
    write_media(folder / "long.mp4", [np.full((16, 16, 3), colour, np.uint8) for colour in colours], rate=0.1)
    identity = (extractor := named_extractor(PLUGIN)).identity("visual")
    component = record_extractor(extractor, "visual", identity.weights, identity.space)
    inference = InferenceSettings(30, 45, {"visual": component}, {})
    save_model(folder / "m", build_model(settings, {}), 0, Provenance({"visual": identity}, {}), inference)

    def run(*options):
        line = ["locate", str(folder / "long.mp4"), "a red screen", "--model", str(folder / "m"), *options]
        return CliRunner().invoke(app, [*line, "--trust", PLUGIN, "--top", "1"], catch_exceptions=False)

    return run


def test_one_command_gives_json_or_subtitles(locate):
    (answer,) = json.loads(locate("--json").stdout)
    assert (answer["query"], answer["spans"][0]["start"], answer["spans"][0]["end"]) == (
        "a red screen",
        START,
        END,
    )
    assert "00:31:10.000 --> 00:31:30.000\na red screen" in locate("--vtt").stdout


def test_a_trained_model_finds_a_moment_across_windows_and_says_that_the_video_is_long(locate, monkeypatch):
    monkeypatch.setattr(ModelFolder, "load", lambda _: RedRows())
    monkeypatch.setattr(SimilaritySettings, "any_length", False)
    done = locate("--json")
    (span,) = json.loads(done.stdout)[0]["spans"]
    assert (span["start"], span["end"]) == (START, END)
    notice = "is longer than the 45 s that the model is known to handle, so it reads 30 s at a time."
    assert notice in " ".join(done.stderr.split())
