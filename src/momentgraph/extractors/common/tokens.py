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
    return _within(_tokenizer(tokenizer_file).encode(text).ids, context)


def shifted_ids(ids: list[int], context: int) -> NDArray[np.int64]:
    """Add 1 to each id, so that the zeros which pad a batch are no token of any vocabulary."""
    return _within(ids, context) + 1


def _within(ids: list[int], context: int) -> NDArray[np.int64]:
    if len(ids) > context:
        raise TextTooLongError(f"the text has {len(ids)} tokens, and the encoder reads {context}")
    return np.array(ids, np.int64)


def clip_tokens(text: str, tokenizer_file: Path, context: int) -> NDArray[np.int64]:
    """A text's ids after CLIP's cleaning."""
    cleaned = " ".join(html.unescape(html.unescape(ftfy.fix_text(text))).split()).lower()
    return token_ids(cleaned, tokenizer_file, context)
