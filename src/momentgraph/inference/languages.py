"""Refusing a text that an encoder cannot read: one that is too long, or in a language that it lacks."""

import re
import unicodedata
from collections.abc import Iterable
from typing import TYPE_CHECKING

from momentgraph.utils.errors import InputError

if TYPE_CHECKING:
    from momentgraph.features.text import TextEncoder

# How far another language must lead English, in log-likelihood. Names and loan words alone can give 30.
LEAD, LEAD_BESIDE_ENGLISH_WORDS = 10, 40
ENGLISH_WORDS = frozenset(
    ("a", "an", "and", "are", "at", "from", "in", "is", "of", "on", "the", "to", "with")
)
FEWEST_WORDS = 3  # fewer are told by their script alone


def check_readable(texts: Iterable[str], encode: "TextEncoder", *, by_script: bool = False) -> None:
    """With `by_script`, any language in Latin letters passes, since a model may have been trained on it."""
    settings = encode.encoder.settings
    for text in texts:
        shown = repr(text if len(text) <= 60 else f"{text[:60]}...")
        if not (settings.is_multilingual or (is_latin(text) if by_script else is_english(text))):
            raise InputError(
                f"{shown} does not seem to be English, the only language that {settings.name} knows. "
                "Ask in English, or use a multilingual encoder such as siglip2"
            )
        if not encode.fits(text):
            raise InputError(f"{shown} is too long for {settings.name}; say only what is to be seen or heard")


def is_latin(text: str) -> bool:
    """Whether most letters are Latin. An ideograph counts as the three letters that it roughly stands for."""
    letters = [letter for letter in unicodedata.normalize("NFKC", text) if letter.isalpha()]
    latin = sum(unicodedata.name(letter, "").startswith("LATIN") for letter in letters)
    wide = sum(unicodedata.east_asian_width(letter) == "W" for letter in letters)
    return 2 * latin >= len(letters) + 2 * wide


def is_english(text: str) -> bool:
    """Whether a text may be English. In doubt it is."""
    if not is_latin(text):
        return False
    if len(words := re.findall(r"[^\W\d]+", text.lower())) < FEWEST_WORDS:
        return True
    import py3langid

    likelihoods = dict(py3langid.rank(text.lower()))
    lead = max(likelihoods.values()) - likelihoods["en"]
    return bool(lead <= (LEAD if ENGLISH_WORDS.isdisjoint(words) else LEAD_BESIDE_ENGLISH_WORDS))
