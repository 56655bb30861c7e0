"""All of a long sentence counts, and one that fits is encoded as it is."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from momentgraph.extractors.base import TextTooLongError
from momentgraph.extractors.catalogue import EXTRACTORS
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.features.text import embed_texts, split_to_fit


@pytest.mark.parametrize("name", ["xclip", "clip", "clap", "imagebind"])
def test_questions_behind_a_long_preamble_differ(request, name, capsys):
    settings = EXTRACTORS[name](weights=str(request.getfixturevalue(f"tiny_{name}")), precision="float32")
    texts = ["a dog", *("please find it " * 40 + question for question in ("a dog", "a cat")), "x" * 400]
    vectors = embed_texts(texts, settings)
    assert np.array_equal(vectors[0], Encoder(settings, "text").encode_texts(["a dog"])[0])
    assert "reads 3 of 4 texts in pieces" in capsys.readouterr().err
    assert not np.array_equal(vectors[1], vectors[2])
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-5)


def test_a_long_text_is_the_mean_direction_of_its_sentences(tiny_clip):
    settings = EXTRACTORS["clip"](weights=str(tiny_clip), precision="float32")
    parts = ["x" * 70 + ".", "a dog barks"]  # this tokenizer has a token for each letter
    total = embed_texts(parts, settings).sum(axis=0)
    np.testing.assert_allclose(embed_texts([" ".join(parts)], settings)[0], total / np.linalg.norm(total))


def refusing(text):
    if len(text) > 20:
        raise TextTooLongError
    return np.array([*map(ord, text)])


def cutting(text):
    return np.array([*map(ord, text[:20].ljust(20))])


@pytest.mark.parametrize("prepare", [refusing, cutting])
@given(st.lists(st.text("bc", min_size=1, max_size=30), min_size=1), st.sampled_from([" ", ". ", "\n"]))
def test_pieces_fit_and_lose_no_letter(prepare, words, gap):
    pieces = split_to_fit(text := gap.join(words), prepare)
    assert "".join("".join(pieces).split()) == "".join(text.split())
    assert all(len(piece.rstrip(".")) <= 20 for piece in pieces)
    assert (pieces == [text]) == (len(text) <= 20)


def test_a_plug_in_that_reads_only_its_own_words_gets_the_whole_text():
    assert split_to_fit("a red wall", lambda text: np.array(["red" in text])) == ["a red wall"]
    assert split_to_fit("red", lambda text: np.array([{"red": 1}[w] for w in text.split()])) == ["red"]
