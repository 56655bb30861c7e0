import numpy as np
import pytest

from momentgraph.datasets.records import Dataset, Query, Video
from momentgraph.features.stream import TextTable
from momentgraph.language.shuffling import shuffled_sentence
from momentgraph.splits.records import Splits
from momentgraph.tasks.grounding.examples import QueryBuilder
from momentgraph.tasks.grounding.task import GroundingTask


@pytest.fixture
def make_task():
    """From simulated examples by split and sentence. A shuffled sentence's vector points the other way."""

    def make(splits, lacking=(), novelties=None):
        named = {sentence: query for members in splits.values() for sentence, query in members.items()}
        videos = {name: Video(name, query.footage.duration_seconds) for name, query in named.items()}
        stores = {
            role: {name: query.footage.stream(role) for name, query in named.items() if name not in lacking}
            for role in ("visual", "actions", "objects")
        }
        vectors = np.stack([query.sentence for query in named.values()])
        return GroundingTask(
            Dataset(videos, tuple(Query(name, name, name, query.spans) for name, query in named.items())),
            Splits("given", {split: tuple(members) for split, members in splits.items()}, novelties or {}),
            stores,
            QueryBuilder(
                {name: query.parse for name, query in named.items()},
                next(iter(named.values())).lexicon,
                TextTable([*named, *map(shuffled_sentence, named)], np.concatenate([vectors, -vectors])),
            ),
        )

    return make
