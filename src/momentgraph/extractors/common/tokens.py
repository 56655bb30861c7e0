"""CLIP's byte-pair tokens."""

import html
from functools import cache
from pathlib import Path

import ftfy
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

CONTEXT = 77


@cache
def _tokenizer(path: Path) -> Tokenizer:
    return Tokenizer.from_file(str(path))


def clip_tokens(text: str, tokenizer_file: Path) -> NDArray[np.int64]:
    """Ids between the start and end markers, after CLIP's cleaning. A longer text keeps its first 75."""
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    *body, end = _tokenizer(tokenizer_file).encode(cleaned).ids
    return np.array([*body[: CONTEXT - 1], end])
