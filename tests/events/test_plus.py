from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import cosine_similarity, normalize

from momentgraph.models.base import build_model
from momentgraph.models.baselines.settings import TrainingFreeSettings
from momentgraph.models.hschg_plus import model as plus
from momentgraph.models.hschg_plus.class_vectors import RIDGE, SHARED_VARIANCE, ClassVectors, TrainingView
from momentgraph.models.hschg_plus.settings import HschgPlusSettings
from momentgraph.tasks.events.examples import ClipExample, Prompts
from momentgraph.training.folder import InferenceSettings, ModelFolder, Provenance, save_model
from momentgraph.training.loop import fit
from momentgraph.utils.errors import InputError
from support.examples import WIDTH, batch_of, class_ids, clips, event_avg, unit

SETTINGS = HschgPlusSettings(epochs=2, steps_per_epoch=60)
WIDTHS = {"audio": 48, "visual": 64}
SEEN, CLASSES = 8, 12


class World:
    """Two streams in unrelated spaces, each far from its text."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.meanings = {role: unit(self.random.normal(size=(CLASSES + 1, w))) for role, w in WIDTHS.items()}
        self.gaps = {role: 2 * unit(self.random.normal(size=(2, w))) for role, w in WIDTHS.items()}

    def prompts(self, classes):
        audio, visual = (unit(self.meanings[role][[*classes, -1]] + self.gaps[role][0]) for role in WIDTHS)
        return Prompts({"audio": audio, "visual": visual}, visual[:-1])

    def clip(self, labels, classes):
        """`labels` has -1 for background, and `classes` are those asked about."""
        rows = [
            unit(
                self.meanings[role][labels]
                + self.gaps[role][1]
                + self.random.normal(0, 0.2, (len(labels), w))
            )
            for role, w in WIDTHS.items()
        ]
        targets = np.array(labels)[:, None] == classes
        return ClipExample(dict(zip(WIDTHS, rows, strict=True)), self.prompts(classes), targets)

    def clips(self, count, shown, classes):
        spans = np.sort(self.random.integers(-3, 14, (count, 2)))
        inside = (spans[:, :1] <= np.arange(10)) & (np.arange(10) < spans[:, 1:])
        return [self.clip(np.where(row, self.random.choice(shown), -1), list(classes)) for row in inside]


def learn(training, settings=SETTINGS):
    model, epochs = build_model(settings, WIDTHS), iter(range(settings.epochs))
    model.calibrate(loader := model.loader(training))
    fit(model, loader, lambda: next(epochs), seed=0)
    return model


@pytest.fixture(scope="module")
def model():
    return learn(World().clips(200, range(SEEN), range(SEEN)))


def test_it_finds_unseen_classes_in_streams_of_two_spaces(model):
    test = World().clips(100, range(SEEN, CLASSES), range(CLASSES))
    assert event_avg(model, test) > event_avg(build_model(TrainingFreeSettings(), {}), test) + 5


def overlapping(world, count, shown, classes):
    """Clips that are the sum of two, each with one event."""
    pairs = zip(*(world.clips(count, shown, classes) for _ in range(2)), strict=True)
    return [
        replace(
            a, streams={r: unit(a.streams[r] + b.streams[r]) for r in WIDTHS}, targets=a.targets | b.targets
        )
        for a, b in pairs
    ]


def test_it_learns_from_the_labels_that_classes_overlap(model, tmp_path):
    world = World()
    own, test = (
        learn(overlapping(world, 200, range(SEEN), range(SEEN))),
        overlapping(world, 100, range(CLASSES), range(CLASSES)),
    )
    own.conclude(own.loader(overlapping(world, 40, range(CLASSES), range(CLASSES))))
    save_model(tmp_path / "model", own, 0, Provenance({}, {}), InferenceSettings(10, 10, {}, {}))
    found, true = (
        np.concatenate(ModelFolder(tmp_path / "model").load().predict(test)) > 0,
        np.concatenate([c.targets for c in test]),
    )
    assert (found == true).all(axis=1)[true.sum(axis=1) == 2].mean() > 0.5
    assert (np.concatenate(model.predict(test)) > 0).sum(axis=1).max() == 1


def test_it_finds_a_second_class_although_training_showed_one_a_clip(model):
    world = World()
    test = [
        world.clip(np.repeat([label, (label + 5) % CLASSES], 5), list(range(CLASSES)))
        for label in range(CLASSES)
    ]
    assert event_avg(model, test) > 90


def test_it_follows_footage_that_has_shifted_but_not_a_class_that_fills_it(model):
    world = World()
    test = world.clips(100, range(CLASSES), range(CLASSES))
    shifts = {role: 1.5 * world.meanings[role][:2].sum(axis=0) for role in WIDTHS}
    shifted = [replace(c, streams={r: c.streams[r] + shifts[r] for r in WIDTHS}) for c in test]
    assert event_avg(model, shifted) > event_avg(model, test) - 5
    assert event_avg(model, [world.clip([3] * 200, list(range(CLASSES)))]) == 100


def test_a_long_video_keeps_each_of_its_events(model):
    labels = np.concatenate([[label] * 8 + [-1] * 50 for label in range(CLASSES)])
    clip = World().clip(labels, list(range(CLASSES)))
    answer = class_ids(model.predict([clip])[0])
    assert answer[4::58].tolist() == list(range(CLASSES))
    assert (answer == class_ids(clip.targets)).mean() > 0.98


def test_asking_about_one_class_finds_it_and_no_other(model):
    labels = np.repeat([2, -1, 9, -1, 5], 20)
    for asked in (2, 9):
        clip = World().clip(labels, [asked])
        assert ((model.predict([clip])[0] > 0) == clip.targets).mean() > 0.95


def test_evidence_depends_on_no_label_batch_or_stretch(model, monkeypatch):
    world = World()
    short, long = (world.clip(np.repeat([1, -1, 10], n), list(range(CLASSES))) for n in (2, 30))
    whole = [model.evidence(batch_of(model, [replace(clip, targets=None)]))[0] for clip in (short, long)]
    monkeypatch.setattr(plus, "STRETCH", 25)
    together = model.evidence(batch_of(model, [short, long]))
    torch.testing.assert_close([together[0, :6], together[1]], whole, atol=1e-4, rtol=1e-4)


def test_a_model_folder_gives_back_the_classes(model, tmp_path):
    save_model(tmp_path / "model", model, 0, Provenance({}, {}), InferenceSettings(10, 10, {}, {}))
    test = batch_of(model, World().clips(5, range(CLASSES), range(CLASSES)))
    opened = ModelFolder(tmp_path / "model").load()
    assert torch.equal(opened.evidence(test), model.evidence(test))


def test_it_learns_from_a_single_class():
    world = World()
    assert event_avg(learn(world.clips(30, [3], [3])), world.clips(50, [3], [3])) > 88


def test_training_without_any_event_is_refused():
    with pytest.raises(InputError, match="no training video holds an event"):
        learn([World().clip([-1] * 5, [0])])


@pytest.fixture
def fitted():
    examples, vectors = clips([7] * 30), ClassVectors(WIDTH)
    rows, labels = (
        torch.tensor(np.stack(part))
        for part in zip(*((c.streams["audio"], c.targets) for c in examples), strict=True)
    )
    prompts = torch.tensor(examples[0].prompts.by_stream["audio"])
    vectors.calibrate(zip(rows, labels.float(), strict=True), [7] * 30, prompts)
    return vectors, rows, labels, prompts


def test_a_training_class_is_guessed_by_a_regression_without_it(fitted):
    vectors, rows, labels, prompts = fitted
    means = torch.stack([rows[labels[..., label]].mean(0) for label in range(4)]) - rows.mean((0, 1))
    texts = normalize(prompts[:4] - prompts.mean(0), dim=1)
    length = (texts * means).sum(1).mean()
    # The same regression in its primal form, with one more input for what all classes share.
    inputs = torch.cat([texts, torch.full((4, 1), SHARED_VARIANCE**0.5)], dim=1).double()
    others, misses = inputs[1:], (means - length * texts)[1:].double()
    slopes = torch.linalg.solve(others.T @ others + RIDGE * torch.eye(WIDTH + 1), others.T @ misses)
    guesses, matches = vectors.guesses(prompts[:4])
    torch.testing.assert_close(
        guesses[0], length * texts[0] + (inputs[0] @ slopes).float(), atol=1e-4, rtol=0
    )
    assert torch.equal(matches, torch.eye(4))


def test_a_training_clip_is_left_out_of_its_classs_mean(fitted):
    vectors, rows, labels, prompts = fitted
    label, centre = int(labels[0, 0].nonzero()), rows.mean((0, 1))
    own, held_out = labels[:1].float(), torch.zeros(1, 4, dtype=torch.bool)
    cosines = (
        vectors(rows[:1], prompts[:4], TrainingView(own, torch.tensor([[label]]), held_out)).cosines[
            0, :, label, 1
        ]
        * vectors.spreads[1]
    )
    others = rows[1:][labels[1:, :, label]].mean(0)
    torch.testing.assert_close(cosines, cosine_similarity(rows[0] - centre, (others - centre)[None]))


def test_the_spread_comes_from_an_even_sample_of_bounded_size(monkeypatch):
    monkeypatch.setattr("momentgraph.models.hschg_plus.class_vectors.SAMPLE_ROWS", 4)
    lengths, vectors = [7, 45, 1, 30, 64], ClassVectors(WIDTH)
    examples = clips(lengths)
    pairs = [(torch.tensor(clip.streams["audio"]), torch.tensor(clip.targets).float()) for clip in examples]
    vectors.calibrate(pairs, lengths, torch.tensor(examples[0].prompts.by_stream["audio"]))
    # Of 147 rows, every 37th is taken.
    rows = torch.stack([pairs[clip][0][row] for clip, row in ((0, 0), (1, 30), (3, 21), (4, 28))])
    cosines = torch.cosine_similarity((rows - vectors.centre)[:, None], vectors.sums, dim=-1)
    assert float(vectors.spreads[1]) == pytest.approx(float(cosines.square().mean().sqrt()), rel=1e-5)
