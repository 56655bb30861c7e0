"""Sentence grounding: queries joined to their videos' features, and scored against their spans."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset
from momentgraph.features.store import StreamStore
from momentgraph.features.text_table import TextTable
from momentgraph.grounding.examples import Footage, Lexicon, QueryExample
from momentgraph.language.records import Parse
from momentgraph.metrics.grounding import score_grounding
from momentgraph.splits.records import Splits
from momentgraph.training.task import Evaluation, Task

NO_ANSWER = np.full(2, np.nan)


class GroundingTask(Task[QueryExample]):
    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, StreamStore],
        parses: Mapping[str, Parse],
        words: TextTable,
        sentences: TextTable,
    ) -> None:
        queries = {query.id: query for query in dataset.queries}
        self.queries = {
            split: [queries[query] for query in members] for split, members in splits.members.items()
        }
        self.parses, self.sentences = parses, sentences
        vocabularies = {role: names for role, store in stores.items() if (names := store.index.vocabulary)}
        self.lexicon = Lexicon(words, vocabularies)
        self.footage = {
            video.id: Footage(video.id, video.duration_seconds, stores)
            for video in dataset.videos.values()
            if all(video.id in store for store in stores.values())
        }
        self.widths = {"visual": stores["visual"].width, "words": words.vectors.shape[1]}

    def examples(self, split: str) -> dict[str, QueryExample]:
        return {
            query.id: QueryExample(
                self.footage[query.video],
                self.parses[query.sentence],
                self.lexicon,
                self.sentences[[query.sentence]][0] if self.sentences.texts else None,
                query.spans,
            )
            for query in self.queries[split]
            if query.video in self.footage
        }

    def judge(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        queries = self.queries[split]
        scores = score_grounding([answers.get(q.id, NO_ANSWER) for q in queries], [q.spans for q in queries])
        return Evaluation(
            {"total": scores | {"items": len(queries), "covered": len(answers)}},
            {
                query.id: {
                    "video": query.video,
                    "sentence": query.sentence,
                    "span": answers[query.id].tolist(),
                }
                for query in queries
                if query.id in answers
            },
        )

    def merit(self, evaluation: Evaluation) -> float:
        return evaluation.scores["total"]["miou"]
