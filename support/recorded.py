"""The weights and queries on which the baselines' makers' outputs were recorded."""

import zlib

import numpy as np
import torch

from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import Frame, Parse
from momentgraph.tasks.base import Footage
from momentgraph.tasks.grounding.examples import Lexicon, QueryExample
from momentgraph.utils.intervals import time_grid
from support.examples import WIDTH

WORDS = ["a", "person", "opens", "the", "door", "refrigerator", "sits"]


def _noise(name, *shape):
    """NumPy's legacy generator gives the same numbers in every release."""
    return np.random.RandomState(zlib.crc32(name.encode())).standard_normal(shape).astype(np.float32)


@torch.no_grad()
def by_name(model):
    """Give each parameter random values that its name decides, at a scale that keeps activations alive."""
    for name, parameter in model.named_parameters():
        noise = torch.from_numpy(_noise(name, *parameter.shape))
        if parameter.ndim > 1:
            parameter.copy_(noise / parameter[0].numel() ** 0.5)
        else:
            parameter.copy_(0.2 * noise + name.endswith("weight"))
    for layer in model.modules():
        if getattr(layer, "padding_idx", None) is not None:
            layer.weight[layer.padding_idx] = 0
    return model.eval()


def recorded_queries(seconds=6, longer=False):
    """Two queries, whose moments each cover two segments. `longer` adds words, to pad other queries."""
    lexicon, examples = Lexicon(TextTable(WORDS, _noise("words", len(WORDS), WIDTH)), {}), []
    for sentence, spans in (("a person opens", ((1, 3),)), ("the door sits", ((0, 1), (4, 5)))):
        video = Stream(time_grid(seconds, 1), _noise(sentence, seconds, WIDTH))
        parse = Parse((*sentence.split(), *WORDS * longer), (Frame((), ()),))
        footage = Footage("v", seconds, {"visual": {"v": video}})
        examples.append(QueryExample(footage, parse, lexicon, spans=spans))
    return examples
