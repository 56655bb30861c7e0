"""Text to token ids."""

import html
from functools import cache
from pathlib import Path

import ftfy
import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from momentgraph.extractors.base import TextTooLongError


@cache
def _tokenizer(path: Path) -> Tokenizer:
    tokenizer = Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def token_ids(text: str, tokenizer_file: Path, context: int) -> NDArray[np.int64]:
    """A text's ids with the start and end markers, of which the network reads at most `context`."""
    if len(ids := _tokenizer(tokenizer_file).encode(text).ids) > context:
        raise TextTooLongError(f"{text!r} has more than {context} tokens")
    return np.array(ids)


def clip_tokens(text: str, tokenizer_file: Path, context: int) -> NDArray[np.int64]:
    """A text's ids after CLIP's cleaning."""
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    return token_ids(cleaned, tokenizer_file, context)
