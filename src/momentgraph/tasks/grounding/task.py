"""Sentence grounding: queries joined to their videos' features, and scored against their spans."""

from collections.abc import Mapping
from dataclasses import replace

from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.features.stream import Stream
from momentgraph.language.shuffling import shuffled_parse, shuffled_sentence
from momentgraph.splits.records import Splits
from momentgraph.tasks.base import Evaluation, Predict, Task, footage_by_id
from momentgraph.tasks.grounding.examples import QueryBuilder, QueryExample
from momentgraph.tasks.grounding.scoring import TOTAL, QueryScorer

SHUFFLED = "shuffled words"


class GroundingTask(Task[QueryExample]):
    selection_metric = "miou"

    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, Mapping[str, Stream]],
        build: QueryBuilder,
    ) -> None:
        self.scorer = QueryScorer(dataset, splits, build.parses)
        self.queries, self.splits, self.build, self.parses = self.scorer.queries, splits, build, build.parses
        self.footage = footage_by_id({v.id: v.duration_seconds for v in dataset.videos.values()}, stores)
        self.widths = {name: next(iter(store.values())).values.shape[1] for name, store in stores.items()}
        self.widths["words"] = build.lexicon.words.vectors.shape[1]
        self.widths["sentence"] = build.sentences.vectors.shape[1]  # 0 without a text side
        self.widths |= {role: len(labels) for role, labels in build.lexicon.labels.items()}

    def examples(self, split: str) -> dict[str, QueryExample]:
        return {q.id: self.build(self.footage[q.video], q.sentence, q.spans) for q in self._covered(split)}

    def shuffled_examples(self, split: str) -> dict[str, QueryExample]:
        """Build the same examples with their words out of order, for the text encoder and the graph alike."""
        return {
            query.id: replace(
                example,
                parse=shuffled_parse(example.parse, query.sentence),
                sentence=self.build.vector(shuffled_sentence(query.sentence)),
            )
            for query, example in zip(self._covered(split), self.examples(split).values(), strict=True)
        }

    def _covered(self, split: str) -> list[Query]:
        return [query for query in self.queries[split] if query.video in self.footage]

    def evaluate(self, predict: Predict[QueryExample], split: str) -> Evaluation:
        evaluation = super().evaluate(predict, split)
        if split in self.splits.tests:
            examples = self.shuffled_examples(split)
            answers = dict(zip(examples, predict(list(examples.values())), strict=True))
            evaluation.scores[SHUFFLED] = self.score(split, answers).scores[TOTAL]
        return evaluation

    def score(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        return self.scorer(split, answers)
