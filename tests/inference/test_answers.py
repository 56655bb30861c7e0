"""Questions about raw files, against what the evaluate stage wrote."""

import csv
import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import momentgraph
from momentgraph.cli.main import app
from momentgraph.features import runner
from momentgraph.features.text import embed_texts
from momentgraph.pipeline.loading import named_extractor
from momentgraph.utils.errors import InputError
from support.media import noise_clip


def folder_of(trained, dataset, model):
    return trained / "data/models" / dataset / model / "seed-0"


def video_of(trained, dataset, name):
    return trained / "data/demo" / dataset / "videos" / f"{name}.mp4"


def predictions_of(trained, dataset, model):
    by_split = json.loads((trained / "data/scores" / dataset / model / "seed-0/predictions.json").read_text())
    return {item: predicted for split in by_split.values() for item, predicted in split.items()}


def classes_of(trained):
    rows = csv.DictReader((trained / "data/demo/e/annotations.csv").read_text().splitlines())
    return sorted({row["label"] for row in rows}, reverse=True)


def rows(spans):
    return [[span["start"], span["end"], span["score"]] for span in spans]


def assert_evaluated_spans(finder, trained, model):
    for expected in predictions_of(trained, "g", model).values():
        video = video_of(trained, "g", expected["video"])
        (answer,) = finder.locate(video, [expected["sentence"]], top=10, threshold=0)
        np.testing.assert_allclose(rows(answer["spans"]), expected["spans"], atol=1e-4)


def assert_evaluated_events(finder, trained, model):
    assert any(predictions_of(trained, "e", model).values())
    for video, expected in predictions_of(trained, "e", model).items():
        answers = finder.events(video_of(trained, "e", video), [name.title() for name in classes_of(trained)])
        found = [
            (s["start"], s["end"], answer["query"].lower()) for answer in answers for s in answer["spans"]
        ]
        assert sorted(found) == [(event["start"], event["end"], event["label"]) for event in expected]


@pytest.mark.parametrize("model", ["verb-prior", "similarity", "visa", "visa-plus"])
def test_locate_gives_the_evaluated_answer(trained, tmp_path, empty_cache, model):
    moved = shutil.copytree(folder_of(trained, "g", model), tmp_path / "model")
    assert_evaluated_spans(momentgraph.load(moved), trained, model)


@pytest.mark.parametrize("model", ["training-free", "hschg", "hschg-plus"])
def test_events_gives_the_evaluated_answer(trained, tmp_path, model):
    moved = shutil.copytree(folder_of(trained, "e", model), tmp_path / "model")
    assert_evaluated_events(momentgraph.load(moved), trained, model)


def test_without_a_model_the_best_span_is_the_similarity_baselines(trained, tiny_xclip):
    finder = momentgraph.load(extractor="xclip", weights=tiny_xclip)
    for expected in predictions_of(trained, "g", "similarity").values():
        (answer,) = finder.locate(
            video_of(trained, "g", expected["video"]), expected["sentence"], threshold=0
        )
        assert rows(answer["spans"])[0][:2] == pytest.approx(expected["spans"][0][:2])


def test_a_further_command_decodes_nothing(trained, tiny_xclip, tmp_path, monkeypatch):
    def locate(*arguments):
        line = [
            "locate",
            str(tmp_path / "new.mp4"),
            *arguments,
            *("--extractor", "xclip", "--weights", str(tiny_xclip)),
            "--json",
            "--threshold",
            "0",
        ]
        return json.loads(CliRunner().invoke(app, line, catch_exceptions=False).stdout)

    noise_clip(tmp_path / "new.mp4", 5, seed=0)
    (first,) = locate("a dog", "--top", "1")
    assert (list(first), [list(span) for span in first["spans"]]) == (
        ["query", "spans"],
        [["start", "end", "score", "video"]],
    )
    monkeypatch.delattr(runner, "prepared_rows")
    assert locate("a cat", "a dog", "--top", "1")[1] == first


@pytest.mark.parametrize("model", ["verb-prior", "visa", "visa-plus"])
def test_among_several_videos_a_trained_model_proposes_the_spans(trained, model):
    finder, sentence = momentgraph.load(folder_of(trained, "g", model)), "the red star slides"
    videos = [str(video_of(trained, "g", f"video_000{number}")) for number in range(3)]
    (together,) = finder.locate(videos, sentence, top=30, threshold=0)
    scores = [span["score"] for span in together["spans"]]
    assert scores == sorted(scores, reverse=True)
    for video in videos:
        (alone,) = finder.locate(video, sentence, top=30, threshold=0)
        own = [span for span in together["spans"] if span["video"] == video]
        assert [span[:2] for span in rows(own)] == [span[:2] for span in rows(alone["spans"])]


def test_a_trained_model_refuses_a_script_or_a_length_that_its_encoder_cannot_read(trained):
    finder = momentgraph.load(folder_of(trained, "g", "visa-plus"))
    video = video_of(trained, "g", "video_0000")
    assert finder.locate(video, "ein roter Stern gleitet nach links", threshold=0)[0]["spans"]
    for sentence, message in (("красная звезда", "not seem to be English"), ("a red star " * 9, "too long")):
        with pytest.raises(InputError, match=message):
            finder.locate(video, sentence)


def test_not_found_follows_the_models_own_probability(trained):
    finder, video = (
        momentgraph.load(folder_of(trained, "g", "visa-plus")),
        video_of(trained, "g", "video_0000"),
    )
    (found,), (missed,) = (finder.locate(video, "a red star slides", threshold=least) for least in (1e-9, 1))
    assert found["spans"]
    assert missed == {"query": "a red star slides", "spans": [], "closest": found["spans"]}


def test_xclip_finds_a_generated_shape_and_not_a_strangers_sentence(trained):
    table = csv.DictReader((trained / "data/demo/g/annotations.csv").read_text().splitlines())
    row = next(table)
    video = video_of(trained, "g", row["video"].removesuffix(".mp4"))
    shape, crowd = momentgraph.load(extractor="xclip").locate(
        video, [row["sentence"], "a man plays guitar on stage"]
    )
    assert rows(shape["spans"])[0][:2] == pytest.approx([float(row["start"]), float(row["end"])], abs=1)
    assert crowd["spans"] == []


@pytest.mark.parametrize("model", ["visa", "visa-plus"])
def test_a_long_video_is_searched_in_windows(trained, tmp_path, capsys, model):
    finder, video = (
        momentgraph.load(folder_of(trained, "g", model)),
        noise_clip(tmp_path / "a.mp4", 70, seed=0),
    )
    (answer,) = finder.locate(video, "the red star slides", top=50, threshold=0)
    starts, ends, scores = np.transpose(rows(answer["spans"]))
    assert 16 < ends.max() <= 70
    assert (ends - starts).max() <= 16  # the longest generated video
    assert scores.tolist() == sorted(scores, reverse=True)
    assert "s at a time" in capsys.readouterr().err


def test_events_in_windows_keep_their_place_in_the_video(trained, capsys):
    video, expected = next(item for item in predictions_of(trained, "e", "hschg").items() if item[1])
    finder = momentgraph.load(folder_of(trained, "e", "hschg"), window_seconds=6)
    answers = finder.events(video_of(trained, "e", video), classes_of(trained))
    found = {(a["query"], t) for a in answers for s in a["spans"] for t in np.arange(s["start"], s["end"])}
    whole = {(event["label"], t) for event in expected for t in np.arange(event["start"], event["end"])}
    assert len(found & whole) >= 0.7 * len(found | whole)
    assert "6 s at a time" in capsys.readouterr().err


def test_a_model_that_needs_no_windows_still_says_that_a_video_is_long(trained, capsys):
    finder = momentgraph.load(folder_of(trained, "e", "hschg-plus"), window_seconds=6)
    finder.events(video_of(trained, "e", "clip_0000"), classes_of(trained))
    assert "longer than the 6 s that the model is known to handle." in " ".join(
        capsys.readouterr().err.split()
    )


def test_a_folder_that_lacks_weights_says_so_and_then_works(trained, tmp_path):
    old = shutil.copytree(folder_of(trained, "e", "hschg"), tmp_path / "model")
    (old / "sound-map.safetensors").unlink()
    with pytest.raises(InputError, match=r"needs bound-audio's weights with the checksum \w{64}.* --weights"):
        momentgraph.load(old)
    finder = momentgraph.load(old, weights=trained / "data/bound/e/map.safetensors")
    assert_evaluated_events(finder, trained, "hschg")


def test_only_the_recorded_weights_are_accepted(trained, tmp_path, tiny_clip, tiny_xclip):
    card = shutil.copytree(folder_of(trained, "g", "visa"), old := tmp_path / "model") / "model.json"
    card.write_text(card.read_text().replace(str(tiny_xclip), str(tmp_path / "gone")))
    with pytest.raises(InputError, match="needs xclip's weights"):
        momentgraph.load(old, weights=tiny_clip)
    assert_evaluated_spans(momentgraph.load(old, weights=[tiny_clip, tiny_xclip]), trained, "visa")


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (
            lambda finder, video: finder.locate(video, "a dog"),
            "holds a model for events; ask it with `events`",
        ),
        (lambda finder, video: finder.events(video, ["dog", "?"]), "the class '\\?' holds no word"),
        (
            lambda finder, video: finder.events(video.parents[2] / "e/videos/clip_0000.mp4", ["Other"]),
            "stands for the absence of an event",
        ),
        (lambda finder, video: finder.events(video, ["dog"]), "video_0000.mp4 has no sound"),
        (lambda finder, video: finder.events(video.parent, ["dog"]), "No video can be searched:"),
    ],
)
def test_a_bad_question_names_the_cause(trained, ask, message):
    with pytest.raises(InputError, match=message):
        ask(momentgraph.load(folder_of(trained, "e", "hschg")), video_of(trained, "g", "video_0000"))


def test_training_free_events_say_how_to_get_an_audio_text_encoder(trained):
    with pytest.raises(InputError, match=r"no weights at .*(.|\n)*imagebind_huge.pth.*laion/clap"):
        momentgraph.load(extractor="imagebind").events(video_of(trained, "e", "clip_0000"), ["dog"])


def test_training_free_events_are_the_seconds_where_sound_and_picture_agree(trained, tiny_clap, tmp_path):
    """Sound and picture come from two spaces here, so each is compared with its own text."""
    video, classes = video_of(trained, "e", "clip_0000"), classes_of(trained)
    nearest = []
    for role, name, weights in (("audio", "clap", tiny_clap), ("visual", "xclip", None)):
        momentgraph.extract([video], name, tmp_path, weights)
        texts = embed_texts([*classes, "other"], named_extractor(name, weights))
        nearest.append((momentgraph.open_features(tmp_path)["clip_0000"][role][:10] @ texts.T).argmax(axis=1))
    expected = {
        (classes[one], t)
        for t, (one, other) in enumerate(zip(*nearest, strict=True))
        if one == other < len(classes)
    }
    line = [
        "events",
        str(video),
        "--classes",
        ", ".join(classes),
        "--extractor",
        "clap",
        "--weights",
        str(tiny_clap),
    ]
    answers = json.loads(CliRunner().invoke(app, [*line, "--json"], catch_exceptions=False).stdout)
    assert [answer["query"] for answer in answers] == classes
    assert {
        (a["query"], t) for a in answers for s in a["spans"] for t in np.arange(s["start"], s["end"])
    } == expected
