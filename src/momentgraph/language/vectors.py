"""Word vectors from a fixed table: spaCy's `lg`, or GloVe."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from momentgraph.language.glove import read_glove
from momentgraph.language.settings import WordVectorSettings
from momentgraph.language.spacy_models import LARGE, model_folder


def word_vectors(words: Sequence[str], settings: WordVectorSettings) -> NDArray[np.float32]:
    """(N, width), with zeros for a word that the table lacks."""
    if settings.name == "encoder":
        raise ValueError(f"{settings.encoder} is an extractor, not a table of words")
    return read_glove(settings.weights, words) if settings.name == "glove" else _spacy_vectors(words)


def _spacy_vectors(words: Sequence[str]) -> NDArray[np.float32]:
    from spacy.strings import get_string_id

    table, rows = _spacy_table(model_folder(LARGE) / "vocab")
    vectors = np.zeros((len(words), table.shape[1]), dtype=np.float32)
    for index, word in enumerate(words):
        if (row := rows.get(get_string_id(word))) is not None:
            vectors[index] = table[row]
    return vectors


@cache
def _spacy_table(folder: Path) -> tuple[NDArray[np.float32], dict[int, int]]:
    """Reads two of the model's files, since loading all of it takes seconds."""
    import srsly

    return np.load(folder / "vectors", mmap_mode="r"), srsly.read_msgpack(folder / "key2row")
