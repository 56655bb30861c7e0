"""Word vectors from a fixed table: spaCy's `lg`, or GloVe's published files as text or in a zip archive."""

import io
import zipfile
import zlib
from collections.abc import Generator, Iterable, Sequence, Set
from contextlib import ExitStack, closing
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
from numpy.typing import NDArray

from momentgraph.language.settings import WordVectorSettings
from momentgraph.language.spacy_models import LARGE, model_folder
from momentgraph.utils import limits
from momentgraph.utils.errors import InputError

REMEDY = (
    "Download glove.840B.300d.zip or glove.6B.zip from https://nlp.stanford.edu/projects/glove/ and give "
    "its path as word_vectors.weights in params.yaml"
)


def read_glove(path: Path | None, words: Sequence[str]) -> NDArray[np.float32]:
    """Read the (N, width) vectors of `words`. The file is streamed, and only their lines are converted."""
    if path is None or not path.is_file():
        raise InputError(f"{f'{path} is not a file' if path else 'GloVe has no weights'}. {REMEDY}")
    limits.check_archive(path, limits.WEIGHTS)
    try:
        with closing(_lines(path)) as lines:
            first = next(lines, "")
            width = len(np.array(first.split()[1:], dtype=np.float32))
            if width < 2:
                raise ValueError("line 1 is not a word and its numbers")
            found = _find(chain([first], lines), set(words), width)
    except (ValueError, EOFError, OSError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path} is not a whole GloVe file in UTF-8: {error}. {REMEDY}") from error
    unknown = np.zeros(width, dtype=np.float32)
    return np.array([found.get(word, unknown) for word in words], dtype=np.float32).reshape(-1, width)


def _lines(path: Path) -> Generator[str, None, None]:
    with ExitStack() as stack:
        file: IO[bytes] = stack.enter_context(path.open("rb"))
        if path.suffix.lower() == ".zip":
            archive = zipfile.ZipFile(file)
            widest = max(archive.infolist(), key=lambda member: member.file_size)  # glove.6B.zip holds four
            file = archive.open(widest)
        text = stack.enter_context(io.TextIOWrapper(file, encoding="utf-8-sig"))
        for number, line in enumerate(iter(partial(text.readline, limits.LINE.most + 1), ""), start=1):
            if not line.endswith("\n"):
                limits.LINE.check(len(line), f"{path} line {number}")
            yield line


def _find(lines: Iterable[str], words: Set[str], width: int) -> dict[str, NDArray[np.float32]]:
    found: dict[str, NDArray[np.float32]] = {}
    line = ""
    for number, line in enumerate(lines, start=1):
        if line.partition(" ")[0] in words:
            # Cut from the right, since a few entries hold spaces themselves.
            word, *numbers = line.rstrip().rsplit(" ", width)
            if len(numbers) < width:
                raise ValueError(f"line {number} has {len(numbers)} numbers, not {width}")
            found.setdefault(word, np.array(numbers, dtype=np.float32))
    if 0 < len(line.split()) <= width:
        raise ValueError("its last line is cut short")
    return found


def word_vectors(words: Sequence[str], settings: WordVectorSettings) -> NDArray[np.float32]:
    """Look up (N, width) vectors, with zeros for a word that the table lacks."""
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
    """Read only two of the model's files, since loading all of it takes seconds."""
    import srsly

    return np.load(folder / "vectors", mmap_mode="r"), srsly.read_msgpack(folder / "key2row")
