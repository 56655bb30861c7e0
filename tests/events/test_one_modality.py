"""Silent videos and sound files, through the stages and `events`."""

import json
import wave

import numpy as np
import pytest

import momentgraph
from momentgraph.utils.errors import InputError
from support.media import noise_clip
from support.workspace import run_stages

CHEAP = "support.cheap_plugin:Cheap"
SPLITS = ("train", "train", "val", "test")
ABSENT = {"audio": "visual", "visual": "audio"}


def write_media(folder, modality, number):
    if modality == "visual":
        return noise_clip(folder / f"{number}.mp4", 4, number, sound=False)
    folder.mkdir(exist_ok=True)
    with wave.open(str(path := folder / f"{number}.wav"), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(np.random.default_rng(number).integers(-9000, 9000, 64_000, np.int16).tobytes())
    return path


def params(models, **roles):
    return {
        "events": {"datasets": ["own"], "models": models},
        "datasets": {"own": {"videos": "media", "annotations": "events.csv"} | roles},
        "extractors": {"cheap": {"base": CHEAP}},
        "models": {"hschg-plus": {"epochs": 1, "steps_per_epoch": 30}},
    }


@pytest.mark.parametrize("modality", ABSENT)
def test_one_modality_is_enough(tmp_path, modality):
    files = [write_media(tmp_path / "media", modality, number) for number in range(4)]
    rows = [f"{n},{event},{split}" for n, split in enumerate(SPLITS) for event in ("0,4,bell", "1,4,wind")]
    (tmp_path / "events.csv").write_text("\n".join(["video,start,end,label,split", *rows]))
    models = ["training-free", "centred", "hschg-plus"]
    run_stages(tmp_path, params(models, **{modality: "cheap", ABSENT[modality]: "none"}))
    for model in models:
        scores = tmp_path / "data/scores/own" / model / "seed-0"
        total = json.loads((scores / "metrics.json").read_text())["test"]["total"]
        assert total["covered"] == 1 and total["frame_map"] > 70
        finder = momentgraph.load(tmp_path / "data/models/own" / model / "seed-0", trust=CHEAP)
        found = [
            (s["start"], s["end"], own["query"]) for own in finder.events(files[3]) for s in own["spans"]
        ]
        expected = json.loads((scores / "predictions.json").read_text())["test"]["3"]
        assert sorted(found) == [(event["start"], event["end"], event["label"]) for event in expected]
    with pytest.raises(InputError, match=f"which the model in .* needs.*`{modality}: none`"):
        finder.events(write_media(tmp_path / "other", ABSENT[modality], 0))


@pytest.mark.parametrize("modality", ABSENT)
def test_without_a_model_events_reads_what_the_file_has(tmp_path, modality):
    names = [f"class {number}" for number in range(9)]
    answers = momentgraph.load(extractor=CHEAP).events(write_media(tmp_path, modality, 0), names)
    assert 0 < sum(span["end"] - span["start"] for answer in answers for span in answer["spans"]) <= 4


@pytest.mark.parametrize(
    ("model", "visual", "message"),
    [
        ("hschg", "cheap", "hschg reads audio, which this data set lacks; add `audio: EXTRACTOR`"),
        ("fine-tuned", "cheap", "fine-tuned reads audio"),
        ("background", "none", "needs `visual` or `audio`"),
    ],
)
def test_a_model_that_needs_more_says_so(tmp_path, model, visual, message):
    with pytest.raises(InputError, match=message):
        run_stages(tmp_path, params([model], visual=visual, audio="none"))
