"""Text vectors, and labelling frames by their similarity to a list of names."""

import re
from collections.abc import Callable, Sequence
from itertools import chain

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.extractors.base import Labeller, TextTooLongError
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.vocabularies import coco_objects, kinetics_actions
from momentgraph.extractors.settings import ExtractorSettings, ModelSource
from momentgraph.features.cache import Cache
from momentgraph.utils.errors import InputError
from momentgraph.utils.fingerprints import code_hashes
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import console, track

TEXTS_PER_ENTRY = 1024
SIMILARITY_SCALE = 100  # CLIP's learnt inverse temperature
BREAKS = (
    r"(?<=.{12}[.!?:;])\s+(?=\S)|(?<=[\u3002\uff01\uff1f])(?=\S)",  # after a sentence, not a leading "Dr."
    r"(?<=\S)\s+(?=\S)",  # between words
    r"(?s)(?<=.)(?=.)",  # anywhere
)


class TextEncoder:
    """An extractor's text tower, which loads on the first text that the cache lacks and then stays loaded."""

    def __init__(self, settings: ModelSource) -> None:
        self.encoder = Encoder(settings, "text")
        self.cache = Cache(digest([self.encoder.key, code_hashes(__name__)]), f"{settings.name} text")

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Encode texts as (texts, width) unit vectors."""
        parts, divided = [], 0
        for start in track(range(0, len(texts), TEXTS_PER_ENTRY), f"{self.encoder.settings.name} text"):
            chunk = texts[start : start + TEXTS_PER_ENTRY]
            if not (entry := self.cache.get(digest(chunk))):
                entry = self._encode(chunk)
                self.cache.put(digest(chunk), entry)
            parts.append(entry["vectors"])
            divided += int((entry["pieces"] > 1).sum())
        if divided:
            console.print(
                f"{self.encoder.settings.name} reads {divided} of {len(texts)} texts in pieces, as they are "
                "too long for it. A short sentence without a preamble is matched better."
            )
        return np.concatenate(parts)

    def fits(self, text: str) -> bool:
        """Whether the tower reads this text whole. It loads the tokenizer, but no weights."""
        return _fits(text, self.encoder.tower.prepare)

    def _encode(self, texts: Sequence[str]) -> dict[str, NDArray]:
        """Encode texts. One that is too long for the tower gets the mean direction of its pieces."""
        pieces = [split_to_fit(text, self.encoder.tower.prepare) for text in texts]
        counts = np.array([len(own) for own in pieces])
        groups = np.split(self.encoder.encode_texts(list(chain(*pieces))), counts.cumsum()[:-1])
        vectors = [group[0] if len(group) == 1 else _unit(group.sum(axis=0)) for group in groups]
        return {"vectors": np.stack(vectors), "pieces": counts}


def _unit(vector: NDArray[np.float32]) -> NDArray[np.float32]:
    return vector / np.linalg.norm(vector).clip(min=1e-12)


def split_to_fit(text: str, prepare: Callable[[str], NDArray]) -> list[str]:
    """Halve a text until a tower reads each piece whole: at the best of the `BREAKS` that it has."""
    if len(text) < 2 or _fits(text, prepare):
        return [text]
    breaks = next(filter(None, (list(re.finditer(pattern, text)) for pattern in BREAKS)))
    start, end = min(breaks, key=lambda found: abs(2 * found.start() - len(text))).span()
    return split_to_fit(text[:start], prepare) + split_to_fit(text[end:], prepare)


def _fits(text: str, prepare: Callable[[str], NDArray]) -> bool:
    def is_unnoticed(changed: str) -> bool:
        try:
            return np.array_equal(prepare(changed), tokens)
        except Exception:  # a plug-in may refuse these words in any way
            return False

    try:
        tokens = prepare(text)
    except TextTooLongError:
        return False
    # A plug-in may cut in silence. It then notices words in front, but none behind and not the last letter.
    without_last = re.sub(r"\w\W*$", "", text)
    return not (is_unnoticed(f"{text} a dog") and is_unnoticed(without_last)) or is_unnoticed(f"a dog {text}")


def embed_texts(texts: Sequence[str], settings: ModelSource) -> NDArray[np.float32]:
    return TextEncoder(settings)(texts)


def find_labeller(encoder: Encoder) -> Labeller:
    """The extractor's own classifier, or else one that ranks names by their similarity to a row."""
    return encoder.extractor.labeller(encoder.role) or similarity_labeller(encoder.settings, encoder.role)


def similarity_labeller(settings: ExtractorSettings, role: str) -> Labeller:
    """Rank the role's names by their similarity to a row, through the features' text encoder."""
    if not (text := settings.text_encoder):
        raise InputError(f"{settings.name} has neither a labeller nor a text tower, so it gives no {role}")
    vocabulary = getattr(settings, role) or (kinetics_actions() if role == "actions" else coco_objects())
    names = torch.from_numpy(embed_texts(vocabulary, text))

    def score(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        if vectors.shape[1] != names.shape[1]:
            raise InputError(
                f"The {settings.name} features are {vectors.shape[1]} wide, but the texts of {text.weights} "
                f"are {names.shape[1]}. Set `text` to the encoder of their space."
            )
        return (SIMILARITY_SCALE * torch.from_numpy(vectors) @ names.T).softmax(dim=1).numpy()

    return Labeller(vocabulary, score)
