from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from momentgraph.language.records import Frame, Pair, Parse
from momentgraph.language.shuffling import shuffled_parse, shuffled_sentence
from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import SimilaritySettings
from momentgraph.models.catalogue import BLIND_MODELS, MODELS
from momentgraph.models.common.grounding_figures import draw_graphs
from momentgraph.models.common.similarity import ranked_runs
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.models.visa_plus.settings import VisaPlusSettings
from momentgraph.splits.records import Novelty
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from support.examples import WIDTH, WIDTHS, queries


def with_pairs(*pairs):
    query = replace(queries([10])[0], spans=((2.0, 6.0),))
    lemmas = tuple(lemma for _, *both in pairs for lemma in both)
    parse = replace(
        query.parse,
        words=("word0",) * len(lemmas),
        lemmas=lemmas,
        pairs=tuple(Pair(*pair, "") for pair in pairs),
    )
    return replace(query, parse=parse)


def test_each_type_of_composition_is_scored_and_a_lost_video_is_a_miss(make_task):
    rope, horse, red = ("dobj", "pull", "rope"), ("dobj", "pull", "horse"), ("amod", "red", "horse")
    test = {"a b": with_pairs(horse, red), "c d": with_pairs(horse), "e f": with_pairs(red)}
    task = make_task(
        {"train": {"g h": with_pairs(rope, red)}, "test": test, "novel_composition": test}, ["e f"]
    )
    answers = {"a b": np.array([[2.0, 6, 1]]), "c d": np.array([[7.0, 9, 1], [2, 4, 0.5]])}
    result = task.score("test", answers)
    summary = {
        group: (s["r1_0.5"], s["r5_0.5"], s["items"], s["covered"]) for group, s in result.scores.items()
    }
    assert summary == {
        "total": pytest.approx((100 / 3, 200 / 3, 3, 2)),
        "verb-noun": (50, 100, 2, 2),
        "adjective-noun": (50, 50, 2, 1),
    }
    assert [outcome.score for outcome in result.outcomes.values()] == [100, 0, 0]
    assert result.predictions["c d"]["span"] == [7, 9]
    assert result.predictions["c d"]["spans"] == [[7, 9, 1], [2, 4, 0.5]]
    # Training showed "red horse", so only "pull horse" is a novel composition.
    assert list(task.score("novel_composition", answers).scores) == ["total", "verb-noun"]


def test_a_regenerated_split_says_what_is_novel(make_task):
    query = with_pairs(("dobj", "pull", "horse"))
    task = make_task(
        {"novel_composition": {"a b": query}}, novelties={"a b": (Novelty("noun-noun", ("x", "y")),)}
    )
    assert list(task.score("novel_composition", {}).scores) == ["total", "noun-noun"]


def test_shuffled_words_are_scored_on_test_splits_only(make_task):
    named = dict(zip(["a b", "c d"], queries([10, 20]), strict=True))
    task, model = make_task({"val": named, "test": named}), build_model(SimilaritySettings(), {})
    assert list(task.evaluate(model.predict, "val").scores) == ["total"]
    scores = task.evaluate(model.predict, "test").scores
    assert (scores["total"]["miou"], scores["shuffled words"]["miou"]) == (100, 0)


@given(st.lists(st.sampled_from(["a", "man", "opens", "red", "door", "slowly"]), min_size=2, unique=True))
def test_the_encoder_and_the_graph_get_the_same_new_order(words):
    sentence, parse = " ".join(words), Parse(tuple(words), (Frame((words[0],), (tuple(words[1:]),)),))
    new = shuffled_sentence(sentence).split()
    assert new != words and sorted(new) == sorted(words)
    assert shuffled_parse(parse, sentence) == Parse(tuple(new), (Frame((new[0],), (tuple(new[1:]),)),))


def test_shuffling_loses_no_word_that_is_repeated():
    words = ("a", "man", "opens", "a", "door")
    (frame,) = shuffled_parse(Parse(words, (Frame(words[2:3], (words[:2], words[3:])),)), "any").frames
    assert Counter(sum(frame.arguments, frame.predicate)) == Counter(words)


def test_similarity_ranks_disjoint_runs_by_what_they_gather():
    scores = np.array([0, 2, 0, 0, 0, 0, 0, 0, 2, 2, 0, 0], float)
    bar = 0.5 + 0.5 * 0.75**0.5
    assert ranked_runs(scores, np.ones(12)) == [
        (8, 9, pytest.approx(4 - 2 * bar)),
        (1, 1, pytest.approx(2 - bar)),
    ]


def test_blind_models_read_at_most_the_verb_and_survive_a_model_folder(tmp_path):
    def saying(verb, span):
        return replace(queries([10])[0], parse=Parse((verb,), (), (verb,), ("VERB",)), spans=(span,))

    training = [saying("enter", (0, 2))] * 10 + [saying("leave", (8, 10))] * 12 + [saying("sit", (4, 6))] * 9
    found = {}
    for name in BLIND_MODELS:
        model = build_model(MODELS[name](), {})
        model.calibrate(model.loader(training))
        save_model(tmp_path / name, model, 0, Provenance({}, {}), InferenceSettings(10, 10, {}, {}))
        answers = ModelFolder(tmp_path / name).load().predict([training[0], training[-1]])
        found[name] = [answer[0, :2].round(6).tolist() for answer in answers]
    # Nine queries are too few for a verb's own interval.
    assert found == {"whole-video": [[0, 10]] * 2, "constant": [[8, 10]] * 2, "verb-prior": [[0, 2], [8, 10]]}


@pytest.mark.parametrize(
    "settings", [VisaSettings(width=WIDTH, heads=2), VisaPlusSettings()], ids=lambda s: s.name
)
def test_figures_repeat_and_take_any_sentence_as_text(make_task, tmp_path, settings):
    task = make_task({"test": {r"it costs $\frac{ or $5": queries([4])[0]}})
    model = build_model(settings, WIDTHS)
    for run in ("first", "second"):
        draw_graphs(task, model, "test", tmp_path / run)
    for name in ("spans.png", "graphs.png"):
        assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()
    true_colour = np.all(
        np.array(Image.open(tmp_path / "first" / "spans.png"))[..., :3] == (44, 160, 44), axis=-1
    )
    assert true_colour.sum() > 1000
