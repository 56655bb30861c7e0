"""Sentence grounding: queries joined to their videos' features, and scored against their spans."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.features.stream import Stream
from momentgraph.language.records import KINDS
from momentgraph.language.shuffling import shuffled_parse, shuffled_sentence
from momentgraph.metrics.grounding import ranked_ious, score_ranked
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.novelty import Vocabulary
from momentgraph.splits.records import NOVEL_COMPOSITION, TRAIN, VALIDATION, Splits
from momentgraph.tasks.base import Evaluation, Predict, Task, footage_by_id
from momentgraph.tasks.grounding.examples import QueryBuilder, QueryExample
from momentgraph.utils.intervals import HIT_IOU

NO_ANSWER = np.empty((0, 3))
TOTAL, SHUFFLED = "total", "shuffled words"


class GroundingTask(Task[QueryExample]):
    selection_metric = "miou"

    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, Mapping[str, Stream]],
        build: QueryBuilder,
    ) -> None:
        queries = {query.id: query for query in dataset.queries}
        self.queries = {split: [queries[query] for query in own] for split, own in splits.members.items()}
        self.splits, self.build, self.parses = splits, build, build.parses
        self.footage = footage_by_id({v.id: v.duration_seconds for v in dataset.videos.values()}, stores)
        self.widths = {name: next(iter(store.values())).values.shape[1] for name, store in stores.items()}
        self.widths["words"] = build.lexicon.words.vectors.shape[1]
        self.widths |= {role: len(labels) for role, labels in build.lexicon.labels.items()}

    def examples(self, split: str) -> dict[str, QueryExample]:
        return {q.id: self.build(self.footage[q.video], q.sentence, q.spans) for q in self._covered(split)}

    def shuffled_examples(self, split: str) -> dict[str, QueryExample]:
        """The same queries with their words out of order, for the text encoder and the graph alike."""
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
        queries = self.queries[split]
        ious = ranked_ious([answers.get(q.id, NO_ANSWER) for q in queries], [q.spans for q in queries])
        covered = np.array([query.id in answers for query in queries])
        outcomes = {
            query.id: Outcome(query.video, self._groups(query, split), 100.0 * (iou >= HIT_IOU))
            for query, iou in zip(queries, ious[:, 0].tolist(), strict=True)
        }
        scores: dict[str, dict[str, float]] = {}
        for group in (TOTAL, *dict.fromkeys(KINDS.values())):
            if rows := [row for row, query in enumerate(queries) if group in outcomes[query.id].groups]:
                counts = {"items": len(rows), "covered": int(covered[rows].sum())}
                scores[group] = score_ranked(ious[rows]) | counts
        return Evaluation(
            scores, {q.id: _readable(q, answers[q.id]) for q in queries if q.id in answers}, outcomes
        )

    def _groups(self, query: Query, split: str) -> tuple[str, ...]:
        """A test query's types of composition. Among novel compositions, only those of its novel pairs."""
        parse = self.parses[query.sentence]
        if split not in self.splits.tests:
            kinds = set()
        elif split != NOVEL_COMPOSITION:
            kinds = {KINDS[pair.relation] for pair in parse.pairs if pair.relation in KINDS}
        elif query.id in self.splits.novelties:
            kinds = {novelty.kind for novelty in self.splits.novelties[query.id]}
        else:
            kinds = {kind for kind, _, _ in self._seen.novel_pairs(parse, with_prepositions=True)}
        return TOTAL, *sorted(kinds)

    @cached_property
    def _seen(self) -> Vocabulary:
        return Vocabulary(
            *([self.parses[q.sentence] for q in self.queries.get(split, ())] for split in (TRAIN, VALIDATION))
        )


def _readable(query: Query, answer: NDArray) -> dict[str, object]:
    return {
        "video": query.video,
        "sentence": query.sentence,
        "span": answer[0, :2].tolist(),
        "spans": answer.tolist(),
    }
