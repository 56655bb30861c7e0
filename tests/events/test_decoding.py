import math
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from momentgraph.models.common.decoding import JointDecoder, count_steps
from momentgraph.models.hschg.settings import HschgSettings
from momentgraph.tasks.events.batches import ClipLoader
from momentgraph.tasks.events.examples import ClipExample, Prompts
from support.examples import clips, event_avg, trained

TEXT = np.eye(3, dtype=np.float32)
TRAINING = ["----", "-aa-", "aaaa", "a--a", "--bb", "ab--"]


def labelled(labels):
    targets = np.array(["ab-".index(label) for label in labels])
    return ClipExample({"visual": TEXT[targets]}, Prompts({}, TEXT[:2]), targets[:, None] == np.arange(2))


def decoder(training):
    fitted = JointDecoder()
    fitted.calibrate(ClipLoader([*map(labelled, training)], (), torch.device("cpu"), 1000))
    return fitted


def prior(labels, join):
    """TRAINING's counts, each with a half added, applied to one sequence. A new class is one of two."""
    if set(labels) == {"-"}:
        # Two paths give these labels: no event at all, and none so far.
        return join([1.5 / 7.5, 2.5 / 7.5 * (1.5 / 4) ** (len(labels) - 1)])
    rates = {
        "start": {"-": 2.5 / 7.5, "new": 3.5 / 7.5},
        "before": {"-": 1.5 / 4, "new": 2.5 / 4},
        "inside": {"-": 3.5 / 10.5, "same": 5.5 / 10.5, "new": 1.5 / 10.5},
        "after": {"-": 2.5 / 4.5, "same": 1.5 / 4.5, "new": 0.5 / 4.5},
    }
    state, last, probability = "start", None, 1
    for label in labels:
        if label == "-":
            probability, state = probability * rates[state]["-"], "after" if last else "before"
        else:
            probability *= rates[state]["same"] if label == last else rates[state]["new"] / 2
            state, last = "inside", label
    return probability


def weights(evidence, join):
    return {
        "".join(labels): prior(labels, join)
        * math.exp(
            sum(float(evidence[t, "ab".index(label)]) for t, label in enumerate(labels) if label != "-")
        )
        for labels in product("ab-", repeat=len(evidence))
    }


def test_steps_are_counted_by_kind():
    assert count_steps([labelled(labels).targets for labels in TRAINING]).tolist() == [
        [2, 0, 3, 1],
        [1, 0, 2, 0],
        [3, 5, 1, 0],
        [2, 1, 0, 0],
    ]


@pytest.mark.parametrize("seed", range(8))
def test_decoding_and_loss_equal_a_search_of_every_sequence(seed):
    torch.manual_seed(seed)
    evidence, real = 2 * torch.randn(2, 4, 2), torch.tensor([[True] * 4, [True] * 3 + [False]])
    searched = [weights(evidence[0], max), weights(evidence[1, :3], max)]
    decoded = [
        "".join("ab-"[i] for i in row[own])
        for row, own in zip(decoder(TRAINING).decode(evidence, real), real, strict=True)
    ]
    assert decoded == [max(own, key=own.get) for own in searched]
    searched = [weights(evidence[0], sum), weights(evidence[1, :3], sum)]
    expected = -sum(
        math.log(own[true] / sum(own.values())) for own, true in zip(searched, ["a-b-", "---"], strict=True)
    )
    loss = decoder(TRAINING).loss(evidence, torch.tensor([[0, 2, 1, 2], [2, 2, 2, 0]]), real)
    assert float(loss) == pytest.approx(expected / 7, rel=1e-5)


@pytest.mark.parametrize("classes", [1, 2, 7])
@pytest.mark.parametrize("seed", range(4))
def test_the_short_cut_finds_what_the_full_matrix_of_steps_does(classes, seed):
    """Random counts, so that a new class may be likelier than the same one, and a clip that is long."""
    torch.manual_seed(seed)
    fitted, evidence = decoder(TRAINING), 3 * torch.randn(12, classes)
    fitted.counts.mul_(1000 * torch.rand(4, 4) ** 4)
    real = torch.ones(1, 12, dtype=torch.bool)
    start, (table,) = (part.log() for part in fitted.chain(real, classes))
    states = [*product((0, 1), range(classes)), (2, None), (3, None)]
    steps = torch.tensor([[table[int(c == d), g, h] for h, d in states] for g, c in states])
    scores = torch.cat([evidence, torch.zeros(12, classes + 2)], dim=1)
    best, paths = start[[group for group, _ in states]] + scores[0], [[state] for state in states]
    for row in scores[1:]:
        reached, origins = (best[:, None] + steps).max(dim=0)
        best, paths = reached + row, [[*paths[o], state] for o, state in zip(origins, states, strict=True)]
    expected = [label if group == 0 else classes for group, label in paths[best.argmax()]]
    assert fitted.decode(evidence[None], real)[0].tolist() == expected


def decode(fitted, odds):
    evidence = torch.tensor([[{"a": (3.0, -3.0), "b": (-3.0, 3.0), "-": (-3.0, -3.0)}[o] for o in odds]])
    return "".join("ab-"[i] for i in fitted.decode(evidence, torch.ones(1, len(odds), dtype=torch.bool))[0])


def test_one_class_a_clip_in_training_removes_a_stray_class_but_not_a_long_videos_events():
    fitted = decoder(["aaaaaaaaaa", "bbbbb-----", "--aaaa--aa", "----------"] * 3000)
    assert decode(fitted, "aaaaaaa--b") == "aaaaaaa---"
    long = ("-" * 40 + "aaaa" + "-" * 20 + "bbbb") * 5
    assert decode(fitted, long) == long


def test_hschg_decoded_has_hschgs_weights_and_mends_stray_seconds():
    plain = HschgSettings(layers=0, epochs=6, learning_rate=3e-3)

    def with_stray_second(clip):
        stray = (np.arange(10) == 5)[:, None]
        other = clip.prompts.by_stream["visual"][(clip.targets[0].argmax() + 1) % 4]
        return replace(
            clip, streams={name: np.where(stray, other, rows) for name, rows in clip.streams.items()}
        )

    training = clips([10] * 64)
    validation, test = ([*map(with_stray_second, clips([10] * 32, seed))] for seed in (1, 2))
    first, second = (
        trained(plain, training),
        trained(plain.model_copy(update={"decoding": "joint"}), training),
    )
    second.conclude(second.loader(validation))
    torch.testing.assert_close(list(first.parameters()), list(second.parameters()), atol=0, rtol=0)
    before, after = (event_avg(m, test) for m in (first, second))
    assert after > before + 15
