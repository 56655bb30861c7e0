"""Sentences to spans."""

from collections.abc import Sequence
from pathlib import Path

from numpy.typing import NDArray

from momentgraph.asking.queries import QueryReader
from momentgraph.asking.setups import Setup
from momentgraph.asking.watching import Watched, Watcher
from momentgraph.device import one_numpy_thread
from momentgraph.grounding.baselines import Similarity
from momentgraph.grounding.examples import Footage, QueryExample
from momentgraph.grounding.model import GroundingModel
from momentgraph.grounding.windows import Window, cut_windows, mean_frames, search
from momentgraph.report.answers import Answer, Span

# Below these a sentence is not found. Both are low, as a wrong "not found" hides the right answer.
LEAST_PRESENCE = 0.1
LEAST_LIKENESS = 0.9  # the best span's similarity to the sentence, as a share of that to vague sentences


class Locator:
    def __init__(self, setup: Setup) -> None:
        assert isinstance(setup.model, GroundingModel)
        self.setup, self.model, self.watch = setup, setup.model, Watcher(setup.extractors)
        self.read = QueryReader(setup, self.watch.vocabularies)
        self._watched: Watched | None = None

    def __call__(
        self, video: Path, sentences: Sequence[str], top: int, threshold: float | None
    ) -> list[Answer]:
        if (watched := self.watch(video)) is not self._watched:
            self._footage, self._windows = self._cut(video, watched)
            self._watched = watched
        with one_numpy_thread():
            return self._answer(sentences, top, threshold)

    def _answer(self, sentences: Sequence[str], top: int, threshold: float | None) -> list[Answer]:
        answers: list[Answer] = []
        queries = self.read(sentences, self._footage, is_long=bool(self._windows))
        vague = self.read.vague if self._windows else None
        for sentence, query in zip(sentences, queries, strict=True):
            ranked, presence = search(self.model, query, self._windows, vague, top)
            spans = [Span(start=start, end=end, score=score) for start, end, score in ranked.tolist()]
            if threshold == 0 or self._is_found(query, ranked, presence, threshold):
                answers.append({"query": sentence, "spans": spans})
            else:
                answers.append({"query": sentence, "spans": [], "closest": spans})
        return answers

    def _cut(self, video: Path, watched: Watched) -> tuple[Footage, list[Window]]:
        """The whole video, and its windows if it needs them. A blind model never does."""
        stores = {str(role): {watched.content: stream} for role, stream in watched.streams.items()}
        footage = Footage(watched.content, watched.duration_seconds, stores)
        if not stores or footage.duration_seconds <= self.setup.whole_seconds:
            return footage, []
        if not isinstance(self.model, Similarity):
            self.setup.announce_length(video)
        return footage, cut_windows(footage, self.setup.window_seconds)

    def _is_found(
        self, query: QueryExample, ranked: NDArray, presence: float | None, threshold: float | None
    ) -> bool:
        if isinstance(self.model, Similarity) and query.sentence is not None and self.read.vague is not None:
            (frame,) = mean_frames(ranked[:1], query.footage.stream("visual"))
            bar = (threshold or LEAST_LIKENESS) * (self.read.vague @ frame).mean()
            return bool(query.sentence @ frame >= bar)
        return presence is None or presence >= (threshold or LEAST_PRESENCE)
