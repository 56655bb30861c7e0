import itertools
import json
import random
from pathlib import Path

import pytest
import torch

from momentgraph.language.frames import role_frames, srl_inputs
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.records import Frame
from momentgraph.language.settings import ParserSettings
from momentgraph.language.spacy_parser import analyse
from momentgraph.language.srl_bert import best_paths
from momentgraph.utils.environments import ALLENNLP
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import cache_folder
from tests.language.srl_archives import TINY_BERT, random_state, write_archive

REAL_CACHE = cache_folder()  # before the tests move it


@pytest.fixture(scope="module")
def state():
    return random_state(TINY_BERT, spread=0.1)


@pytest.fixture(scope="module")
def archive(tmp_path_factory, state):
    return write_archive(tmp_path_factory.mktemp("srl") / "model.tar.gz", state)


def srl_bert(sentences, archive):
    return parse_sentences(sentences, ParserSettings(name="srl-bert", weights=archive))


def test_viterbi_finds_the_best_of_all_legal_paths():
    labels = ["O", "I-A", "B-A", "I-R-A", "B-R-A"]
    scores = torch.randint(128, (30, 4, len(labels)), generator=torch.Generator().manual_seed(0)) / 128

    def is_legal(path):
        tags = ["O", *(labels[number] for number in path)]
        return all(b[0] != "I" or a in (b, "B" + b[1:]) for a, b in itertools.pairwise(tags))

    legal = list(filter(is_legal, itertools.product(range(len(labels)), repeat=4)))
    for own, path in zip(scores.tolist(), best_paths(scores, labels).tolist(), strict=True):
        totals = {other: sum(step[n] for step, n in zip(own, other, strict=True)) for other in legal}
        assert totals[tuple(path)] == max(totals.values())


def test_tags_become_frames_and_a_bare_auxiliary_gets_none():
    (doc,) = analyse(["A man is picking up the red cup, slowly."])
    helper, verb = srl_inputs(doc)
    outputs = {
        helper: ["O", "O", "B-V", *"OOOOOOOO"],
        verb: ["B-ARG0", "I-ARG0", "O", "B-V", "I-V", "B-ARG1", "I-ARG1", "I-ARG1", "O", "I-ARGM-MNR", "O"],
    }
    arguments = ("a", "man"), ("the", "red", "cup"), ("slowly",)
    assert list(role_frames(doc, outputs)) == [Frame(("picking", "up"), arguments)]


def test_a_labeller_changes_only_the_frames_and_a_verbless_sentence_keeps_the_trees(archive, capsys):
    sentences = ["a person opens the door.", "a man in a red hat"]
    labelled, plain = srl_bert(sentences, archive), parse_sentences(sentences, ParserSettings())
    assert labelled[0].frames[0].predicate[0] == "opens"
    assert (labelled[0].lemmas, labelled[0].pairs) == (plain[0].lemmas, plain[0].pairs)
    assert labelled[1] == plain[1]
    assert "1 of 2 sentences have no semantic roles" in capsys.readouterr().err


@pytest.mark.skipif(not ALLENNLP.is_set_up(), reason="needs `momentgraph setup allennlp`")
def test_srl_bert_gives_allennlps_frames_on_real_queries(archive, shared_data, monkeypatch):
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(REAL_CACHE))
    sentences = []
    for name in ("charades_cg", "activitynet_cg"):
        videos = json.loads((shared_data / "annotations" / name / "novel_word.json").read_bytes())
        sentences += random.Random(0).sample(
            [s for video in videos.values() for s in video["sentences"]], 100
        )
    ours = srl_bert(sentences, archive)
    assert ours == parse_sentences(sentences, ParserSettings(name="allennlp", weights=archive))
    assert sum(len(frame.arguments) for parse in ours for frame in parse.frames) > 2 * len(sentences)


def test_allennlp_names_its_set_up_command(monkeypatch, tmp_path):
    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path))
    with pytest.raises(InputError, match="momentgraph setup allennlp"):
        ALLENNLP.python()


def test_missing_weights_say_what_to_fetch():
    with pytest.raises(InputError, match=r"structured-prediction-srl-bert.*parser\.weights"):
        srl_bert(["a dog runs"], None)


def test_a_download_cut_short_is_named(archive, tmp_path):
    (tmp_path / "half.tar.gz").write_bytes(archive.read_bytes()[:100_000])
    with pytest.raises(InputError, match=r"half\.tar\.gz is damaged"):
        srl_bert(["a dog runs"], tmp_path / "half.tar.gz")


def test_other_archives_are_refused(state, tmp_path):
    lacking = {key: value for key, value in state.items() if key != "tag_projection_layer.bias"}
    cases = {
        "holds a srl model": write_archive(tmp_path / "lstm.tar.gz", {}, model_type="srl"),
        "more than plain tensors": write_archive(tmp_path / "objects.tar.gz", {"folder": Path("runs")}),
        "do not fit": write_archive(tmp_path / "lacking.tar.gz", lacking),
    }
    for message, path in cases.items():
        with pytest.raises(InputError, match=message):
            srl_bert(["a dog runs"], path)


def test_a_sentence_longer_than_bert_is_refused(archive):
    with pytest.raises(InputError, match="too long for BERT"):
        srl_bert(["a dog runs to the park and " * 20], archive)
