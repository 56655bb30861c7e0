"""Text vectors, and labelling frames by their similarity to a list of names."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.extractors.base import Labeller
from momentgraph.extractors.common.encoder import Encoder
from momentgraph.extractors.common.vocabularies import coco_objects, kinetics_actions
from momentgraph.extractors.settings import ModelSource
from momentgraph.features.cache import Cache
from momentgraph.utils.errors import InputError
from momentgraph.utils.hashing import digest
from momentgraph.utils.progress import track

TEXTS_PER_ENTRY = 1024
SIMILARITY_SCALE = 100  # CLIP's learnt inverse temperature


class TextEncoder:
    """An extractor's text tower, which loads on the first text that the cache lacks and then stays loaded."""

    def __init__(self, settings: ModelSource) -> None:
        self.encoder = Encoder(settings, "text")
        self.cache = Cache(self.encoder.key, f"{settings.name} text")

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """(texts, width) unit vectors."""
        parts = []
        starts = range(0, len(texts), TEXTS_PER_ENTRY)
        for start in track(starts, f"{self.encoder.settings.name} text") if len(starts) > 1 else starts:
            chunk = texts[start : start + TEXTS_PER_ENTRY]
            if not (entry := self.cache.get(digest(chunk))):
                entry = {"vectors": self.encoder.encode_texts(chunk)}
                self.cache.put(digest(chunk), entry)
            parts.append(entry["vectors"])
        return np.concatenate(parts)


def embed_texts(texts: Sequence[str], settings: ModelSource) -> NDArray[np.float32]:
    return TextEncoder(settings)(texts)


def similarity_labeller(settings: ModelSource, role: str) -> Labeller:
    if not settings.text_encoder:
        raise InputError(f"{settings.name} has neither a labeller nor a text tower, so it gives no {role}")
    vocabulary = getattr(settings, role) or (kinetics_actions() if role == "actions" else coco_objects())
    names = torch.from_numpy(embed_texts(vocabulary, settings.text_encoder))

    def score(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        return (SIMILARITY_SCALE * torch.from_numpy(vectors) @ names.T).softmax(dim=1).numpy()

    return Labeller(vocabulary, score)
