"""A test-time answer depends on the query and its video alone, for every model."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from momentgraph.language.records import Frame, Parse
from momentgraph.models.base import build_model
from momentgraph.models.catalogue import BUILT_IN
from momentgraph.models.common.graphs import GraphModel
from momentgraph.models.settings import AttentionSettings, TrainingSettings
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import Lexicon
from support.examples import WIDTH, WIDTHS, batch_of, calibrated, queries, randomise

SMALL = {"width": WIDTH, "heads": 2}
EVERY = [
    kind(**SMALL) if issubclass(kind, (VisaSettings, AttentionSettings)) else kind()
    for kind in BUILT_IN
    if kind.task == "grounding"
]
EVERY.append(VisaSettings(**SMALL, aligned_start=True))


@pytest.fixture(params=EVERY, ids=lambda settings: settings.name)
def model(request):
    return randomise(calibrated(request.param, queries([10, 14] * 4, seed=2)), 0.1)


def assert_same(first, second):
    """Spans are compared in the order of their middles, since those with equal scores may swap."""
    for pair in zip(first, second, strict=True):
        one, other = (own[own[:, :2].sum(axis=1).argsort(kind="stable")] for own in pair)
        np.testing.assert_allclose(one, other, atol=1e-3)


def test_the_true_span_is_not_read(model):
    batch = queries([5.5, 30, 12])
    answers = model.predict(batch)
    for spans in ((), ((0.0, 1.0),)):
        others = model.predict([replace(query, spans=spans) for query in batch])
        assert all(map(np.array_equal, answers, others))


def test_neither_padding_nor_the_rest_of_the_batch_counts(model):
    """The videos differ in length and the sentences in both their structures and their arguments."""
    batch = queries([5.5, 30, 12, 1, 2.2])
    alone = [model.predict([query])[0] for query in batch]
    assert_same(model.predict(batch), alone)
    assert_same(model.predict([*queries([60], seed=5), *batch[::-1]])[:0:-1], alone)
    if (chances := model.predict_with_presence(batch)[1]) is not None:
        singly = [model.predict_with_presence([query])[1][0] for query in batch]
        np.testing.assert_allclose(chances, singly, atol=1e-3)


def test_answers_are_ranked_spans_inside_the_video(model):
    batch = queries([0.4, 5.5, 400])
    for answer, query in zip(model.predict(batch), batch, strict=True):
        starts, ends, scores = answer.T
        assert 1 <= len(answer) <= 10 and (np.diff(scores) <= 0).all()
        assert ((starts >= 0) & (starts <= ends) & (ends <= query.footage.duration_seconds)).all()


@pytest.mark.parametrize(
    "settings",
    [own for own in EVERY if isinstance(own, TrainingSettings)],
    ids=lambda settings: settings.name,
)
def test_a_still_video_without_detectors_or_a_verb_trains(settings):
    query = queries([6])[0]
    frames = query.footage.stream("visual")
    footage = Footage("v", 6, {"visual": {"v": replace(frames, values=frames.values[[0] * 6])}})
    parse = Parse(("word1",), (Frame((), ()),))
    query = replace(query, footage=footage, parse=parse, lexicon=Lexicon(query.lexicon.words, {}))
    model = build_model(settings, WIDTHS | {"actions": 1, "objects": 1})
    model.calibrate(model.loader([query]))
    sum(model.losses(batch_of(model, [query])).values()).backward()
    assert all(p.grad.isfinite().all() for p in model.learnt_parameters() if p.grad is not None)
    assert np.isfinite(model.predict([query])[0]).all()
    if isinstance(model, GraphModel):
        assert torch.isfinite(model.alignment(batch_of(model, [query]))).all()
