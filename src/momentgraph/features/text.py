"""Text vectors, and labelling frames by their similarity to a list of names."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from momentgraph.extractors.base import Labeller
from momentgraph.extractors.encoder import Encoder
from momentgraph.extractors.settings import ExtractorSettings
from momentgraph.features.cache import Cache
from momentgraph.files import digest
from momentgraph.progress import track

TEXTS_PER_ENTRY = 1024
SIMILARITY_SCALE = 100  # CLIP's learnt inverse temperature


def embed_texts(texts: Sequence[str], settings: ExtractorSettings) -> NDArray[np.float32]:
    """(texts, width) unit vectors, from the extractor's text tower."""
    encoder = Encoder(settings, "text")
    cache = Cache(encoder.key)
    parts = []
    starts = range(0, len(texts), TEXTS_PER_ENTRY)
    for start in track(starts, f"{settings.name} text") if len(starts) > 1 else starts:
        chunk = texts[start : start + TEXTS_PER_ENTRY]
        if not (entry := cache.get(digest(chunk))):
            entry = {"vectors": encoder.encode_texts(chunk)}
            cache.put(digest(chunk), entry)
        parts.append(entry["vectors"])
    return np.concatenate(parts)


def similarity_labeller(settings: ExtractorSettings, role: str) -> Labeller:
    vocabulary = getattr(settings, role) or _default_vocabulary(role)
    names = torch.from_numpy(embed_texts(vocabulary, settings))

    def score(vectors: NDArray[np.float32]) -> NDArray[np.float32]:
        return (SIMILARITY_SCALE * torch.from_numpy(vectors) @ names.T).softmax(dim=1).numpy()

    return Labeller(vocabulary, score)


def _default_vocabulary(role: str) -> tuple[str, ...]:
    from torchvision.models.detection import FasterRCNN_ResNet50_FPN_Weights
    from torchvision.models.video import S3D_Weights

    weights = S3D_Weights.KINETICS400_V1 if role == "actions" else FasterRCNN_ResNet50_FPN_Weights.COCO_V1
    return tuple(name for name in weights.meta["categories"] if name not in ("N/A", "__background__"))
