import zipfile

import numpy as np
import pytest
from pydantic import ValidationError
from spacy.vocab import Vocab

from momentgraph.language.settings import WordVectorSettings
from momentgraph.language.spacy_models import LARGE, model_folder
from momentgraph.language.vectors import word_vectors
from momentgraph.utils.errors import InputError

GLOVE = "the 0.5 -1 2e-1\nat name@domain.com 9 9 9\nat 1 2 3\ncafé 4 5 6\n"
WORDS = ["café", "unheard", "at", "the"]
EXPECTED = np.float32([[4, 5, 6], [0, 0, 0], [1, 2, 3], [0.5, -1, 0.2]])


def glove(path):
    return word_vectors(WORDS, WordVectorSettings(name="glove", weights=path))


def test_spacy_vectors_are_the_models_own():
    words, vocab = (
        ["sofa", "café", "number", "agent", "qqxzzyq"],
        Vocab().from_disk(model_folder(LARGE) / "vocab"),
    )
    vectors = word_vectors(words, WordVectorSettings())
    np.testing.assert_array_equal(vectors, [vocab.get_vector(word) for word in words])
    assert vectors.dtype == np.float32
    assert vectors.any(axis=1).tolist() == [True, True, True, True, False]


@pytest.mark.parametrize("text", [GLOVE, "\ufeff" + GLOVE.replace("\n", "\r\n"), GLOVE.strip(), GLOVE + "\n"])
def test_glove_text(tmp_path, text):
    (tmp_path / "glove.txt").write_bytes(text.encode())
    np.testing.assert_array_equal(glove(tmp_path / "glove.txt"), EXPECTED)


def test_glove_zip_gives_its_widest_table(tmp_path):
    with zipfile.ZipFile(tmp_path / "glove.6B.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("glove.6B.2d.txt", "the 1 1\n")
        archive.writestr("glove.6B.3d.txt", GLOVE)
    np.testing.assert_array_equal(glove(tmp_path / "glove.6B.zip"), EXPECTED)


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("cut.txt", b"the 1 2 3\ndog 1", "cut short"),
        ("ragged.txt", b"the 1 2 3\nat 1\nof 1 2 3\n", "line 2 has 1 numbers, not 3"),
        ("word2vec.txt", b"400000 3\nthe 1 2 3\n", "line 1 is not a word and its numbers"),
        ("empty.txt", b"", "line 1"),
        ("wide.txt", GLOVE.encode("utf-16"), "UTF-8"),
        ("page.zip", b"<html>", "not a zip file"),
    ],
)
def test_bad_glove_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        glove(tmp_path / name)


def test_missing_glove_says_what_to_fetch():
    with pytest.raises(InputError, match=r"glove\.840B\.300d\.zip.*word_vectors\.weights"):
        glove(None)


def test_the_default_is_labelled_as_a_stand_in():
    assert "stand-in for GloVe" in WordVectorSettings().label


@pytest.mark.parametrize("fields", [{"weights": "glove.zip"}, {"encoder": "xclip"}, {"name": "encoder"}])
def test_a_setting_that_would_be_ignored_is_refused(fields):
    with pytest.raises(ValidationError):
        WordVectorSettings(**fields)
