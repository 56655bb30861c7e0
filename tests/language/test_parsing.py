import json
from dataclasses import replace

import numpy as np
import pytest
import spacy

from momentgraph.features.stream import TextTable
from momentgraph.language import spacy_models
from momentgraph.language.parsing import parse_sentences
from momentgraph.language.records import Parse
from momentgraph.language.settings import ParserSettings
from momentgraph.language.spacy_models import MEDIUM, model_folder
from momentgraph.language.spacy_parser import analyse
from momentgraph.models.base import build_model
from momentgraph.models.visa.settings import VisaSettings
from momentgraph.tasks.grounding.examples import Lexicon, needed_words
from momentgraph.utils.errors import InputError
from momentgraph.utils.files import read_json, write_json
from support.examples import WIDTH, WIDTHS, WORDS, batch_of, queries


def parse(*sentences):
    return parse_sentences(sentences, ParserSettings())


@pytest.fixture(scope="module")
def captions(shared_data):
    videos = json.loads((shared_data / "annotations/activitynet_captions/val_1.json").read_bytes())
    return [sentence for video in videos.values() for sentence in video["sentences"]][:300]


@pytest.mark.parametrize(
    ("sentence", "frames"),
    [
        ("A man throws a red ball into the lake.", [("throws", "a man", "a red ball", "into the lake")]),
        (
            "A woman enters the room and sits down.",
            [("enters", "a woman", "the room"), ("sits down", "a woman")],
        ),
        ("person putting a book on a shelf.", [("putting", "person", "a book", "on a shelf")]),
        ("the door is open", [("is", "the door", "open")]),
        ("a man in a red hat", [("", "a man", "in a red hat")]),
        ("dog", [("", "dog")]),
    ],
)
def test_frames(sentence, frames):
    (found,) = parse(sentence)
    assert [tuple(map(" ".join, (frame.predicate, *frame.arguments))) for frame in found.frames] == frames


def test_the_five_kinds_of_pair_are_found_and_clear():
    (found,) = parse("The young man slowly opens the kitchen door with a key.")
    assert {pair[:3] for pair in found.pairs if pair.clear} == {
        ("amod", "young", "man"),
        ("advmod", "open", "slowly"),
        ("compound", "kitchen", "door"),
        ("dobj", "open", "door"),
        ("pobj", "with", "key"),
    }


@pytest.mark.parametrize(
    ("sentence", "doubtful"),
    [
        ("A man opens the refridgerator.", ("open", "refridgerator")),
        ("A woman in a yellow tank top talks to the camera.", ("yellow", "tank")),
        ("A man then opens it.", ("open", "then")),
        ("A man then opens it.", ("open", "it")),
        ("a person is in the kitchen cooking.", ("in", "cooking")),
        ("one person with hair in a towel laughs.", ("towel", "laugh")),
    ],
)
def test_doubtful_pairs_are_kept_but_not_clear(sentence, doubtful):
    (found,) = parse(sentence)
    assert [pair.clear for pair in found.pairs if (pair.first, pair.second) == doubtful] == [False]


@pytest.mark.parametrize("sentence", ["", "  ", "..."])
def test_a_sentence_without_words_is_refused(sentence):
    with pytest.raises(InputError, match="holds no word"):
        parse("a dog runs", sentence)


def test_parses_survive_json(tmp_path):
    parses = parse("Le café: a man's dog runs.", "a red hat")
    write_json(tmp_path / "parses.json", parses)
    assert read_json(tmp_path / "parses.json", list[Parse]) == parses


def test_the_fast_pipeline_annotates_as_the_default_one(captions):
    def annotations(docs):
        return [[(t.text, t.lemma_, t.pos_, t.tag_, t.dep_, t.head.i) for t in doc] for doc in docs]

    in_context = ["There is a dog.", "Let's go, y'all.", "He ain't gonna stop.", "C'mon, I gotta run."]
    sentences = captions + in_context
    assert annotations(analyse(sentences)) == annotations(spacy.load(model_folder(MEDIUM)).pipe(sentences))


def test_a_parse_does_not_depend_on_its_batch(captions):
    assert parse(*captions)[::10] == [parse(sentence)[0] for sentence in captions[::10]]


def test_frames_lose_no_noun_or_verb(captions):
    for found in parse(*captions):
        framed = {
            word for frame in found.frames for part in (frame.predicate, *frame.arguments) for word in part
        }
        assert {found.words[i] for i in found.content if found.tags[i] in ("NOUN", "VERB")} <= framed


def test_a_failed_download_leaves_nothing_and_names_the_remedy(monkeypatch, tmp_path):
    async def offline(model, scratch):
        (scratch / "half").touch()
        raise OSError("no connection")

    monkeypatch.setenv("MOMENTGRAPH_CACHE", str(tmp_path))
    monkeypatch.setattr(spacy_models, "_download", offline)
    with pytest.raises(InputError, match=r"no connection.*copy the model's folder"):
        model_folder(MEDIUM)
    assert not list((tmp_path / "spacy").iterdir())


def test_sentences_without_a_full_verb_give_a_finite_loss_and_are_counted(capsys):
    parses = parse("the door is open", "a man in a red hat")
    assert "1 of 2 sentences have no verb" in capsys.readouterr().err
    words = needed_words(parses, WORDS)
    vectors = np.random.default_rng(0).normal(size=(len(words), WIDTH)).astype(np.float32)
    lexicon = Lexicon(TextTable(words, vectors), {"actions": WORDS, "objects": WORDS})
    examples = [replace(queries([8])[0], parse=own, lexicon=lexicon) for own in parses]
    model = build_model(VisaSettings(width=16), WIDTHS)
    losses = model.losses(batch_of(model, examples))
    assert 0 < sum(losses.values()).item() < np.inf
