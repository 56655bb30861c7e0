"""Scoring ranked spans against a data set's queries, for the stages and for `momentgraph score` alike."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.language.records import KINDS, Parse
from momentgraph.metrics.grounding import average_precisions, ranked_ious, score_precisions, score_ranked
from momentgraph.metrics.paired import Outcome
from momentgraph.splits.novelty import Vocabulary
from momentgraph.splits.records import NOVEL_COMPOSITION, TRAIN, VALIDATION, Splits
from momentgraph.tasks.base import Evaluation
from momentgraph.utils.intervals import HIT_IOU

NO_ANSWER = np.empty((0, 3))
TOTAL = "total"


class QueryScorer:
    """Scores a split as a whole, and by type of composition where `parses` holds its sentences."""

    def __init__(self, dataset: Dataset, splits: Splits, parses: Mapping[str, Parse]) -> None:
        queries = {query.id: query for query in dataset.queries}
        self.queries = {split: [queries[query] for query in own] for split, own in splits.members.items()}
        self.splits, self.parses = splits, parses

    def __call__(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        """Score every query of the split. An answer's rows are start, end and score, best first."""
        queries = self.queries[split]
        ranked, true = [answers.get(q.id, NO_ANSWER) for q in queries], [query.spans for query in queries]
        ious, precisions = ranked_ious(ranked, true), average_precisions(ranked, true)
        outcomes = {
            query.id: Outcome(query.video, (TOTAL, *self._kinds(query, split)), 100.0 * (iou >= HIT_IOU))
            for query, iou in zip(queries, ious[:, 0].tolist(), strict=True)
        }
        predictions = {q.id: _readable(q, own) for q, own in zip(queries, ranked, strict=True) if len(own)}
        scores: dict[str, dict[str, float]] = {}
        for group in (TOTAL, *dict.fromkeys(KINDS.values())):
            if rows := [row for row, query in enumerate(queries) if group in outcomes[query.id].groups]:
                counts = {"items": len(rows), "covered": sum(queries[row].id in predictions for row in rows)}
                scores[group] = score_ranked(ious[rows]) | score_precisions(precisions[rows]) | counts
        return Evaluation(scores, predictions, outcomes)

    def _kinds(self, query: Query, split: str) -> list[str]:
        """List a test query's types of composition. Among novel compositions, only novel pairs count."""
        if split in (TRAIN, VALIDATION) or (parse := self.parses.get(query.sentence)) is None:
            return []
        if split != NOVEL_COMPOSITION:
            return sorted({KINDS[pair.relation] for pair in parse.pairs if pair.relation in KINDS})
        if query.id in self.splits.novelties:
            return sorted({novelty.kind for novelty in self.splits.novelties[query.id]})
        if TRAIN not in self.queries:
            return []
        return sorted({kind for kind, _, _ in self._seen.novel_pairs(parse, with_prepositions=True)})

    @cached_property
    def _seen(self) -> Vocabulary:
        return Vocabulary(
            *([self.parses[q.sentence] for q in self.queries.get(split, ())] for split in (TRAIN, VALIDATION))
        )


def _readable(query: Query, answer: NDArray) -> object:
    spans = answer.tolist()
    return {"video": query.video, "sentence": query.sentence, "span": spans[0][:2], "spans": spans}
