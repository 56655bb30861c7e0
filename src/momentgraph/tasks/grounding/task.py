"""Sentence grounding: queries joined to their videos' features, and scored against their spans."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from momentgraph.datasets.records import Dataset, Query
from momentgraph.features.stream import Stream, TextTable
from momentgraph.language.records import KINDS, Parse
from momentgraph.language.shuffling import shuffled_parse, shuffled_sentence
from momentgraph.metrics.grounding import ranked_ious, score_ranked
from momentgraph.metrics.paired import Outcome
from momentgraph.models.base import Model
from momentgraph.splits.novelty import Vocabulary
from momentgraph.splits.priors import HIT_IOU
from momentgraph.splits.records import NOVEL_COMPOSITION, TRAIN, VALIDATION, Splits
from momentgraph.tasks.base import Evaluation, Scores, Task
from momentgraph.tasks.grounding.examples import Footage, Lexicon, QueryExample

NO_ANSWER = np.empty((0, 3))
TOTAL, SHUFFLED = "total", "shuffled words"


class GroundingTask(Task[QueryExample]):
    def __init__(
        self,
        dataset: Dataset,
        splits: Splits,
        stores: Mapping[str, Mapping[str, Stream]],
        vocabularies: Mapping[str, Sequence[str]],
        parses: Mapping[str, Parse],
        words: TextTable,
        sentences: TextTable,
    ) -> None:
        """`stores` and the detectors' `vocabularies` are by role."""
        queries = {query.id: query for query in dataset.queries}
        self.queries = {
            split: [queries[query] for query in members] for split, members in splits.members.items()
        }
        self.splits, self.parses, self.sentences = splits, parses, sentences
        self.vocabularies, self.lexicon = vocabularies, Lexicon(words, vocabularies)
        self.footage = {
            video.id: Footage(video.id, video.duration_seconds, stores)
            for video in dataset.videos.values()
            if all(video.id in store for store in stores.values())
        }
        frames = next(iter(stores["visual"].values()))
        self.widths = {"visual": frames.values.shape[1], "words": words.vectors.shape[1]}
        self.widths |= {role: len(labels) for role, labels in self.lexicon.labels.items()}

    def examples(self, split: str) -> dict[str, QueryExample]:
        return {query.id: self._example(query) for query in self._covered(split)}

    def shuffled_examples(self, split: str) -> dict[str, QueryExample]:
        """The same queries with their words out of order, for the text encoder and the graph alike."""
        return {
            query.id: replace(
                self._example(query),
                parse=shuffled_parse(self.parses[query.sentence], query.sentence),
                sentence=self._vector(shuffled_sentence(query.sentence)),
            )
            for query in self._covered(split)
        }

    def _covered(self, split: str) -> list[Query]:
        return [query for query in self.queries[split] if query.video in self.footage]

    def _example(self, query: Query) -> QueryExample:
        parse, vector = self.parses[query.sentence], self._vector(query.sentence)
        return QueryExample(self.footage[query.video], parse, self.lexicon, vector, query.spans)

    def _vector(self, sentence: str) -> NDArray[np.float32] | None:
        return self.sentences[[sentence]][0] if self.sentences.texts else None

    def evaluate(self, model: Model[QueryExample], split: str) -> Evaluation:
        evaluation = super().evaluate(model, split)
        if split in self.splits.tests:
            examples = self.shuffled_examples(split)
            answers = dict(zip(examples, model.predict(list(examples.values())), strict=True))
            evaluation.scores[SHUFFLED] = self.judge(split, answers).scores[TOTAL]
        return evaluation

    def judge(self, split: str, answers: Mapping[str, NDArray]) -> Evaluation:
        queries = self.queries[split]
        ious = ranked_ious([answers.get(q.id, NO_ANSWER) for q in queries], [q.spans for q in queries])
        covered = np.array([query.id in answers for query in queries])
        outcomes = {
            query.id: Outcome(query.video, self._groups(query, split), 100.0 * (iou >= HIT_IOU))
            for query, iou in zip(queries, ious[:, 0].tolist(), strict=True)
        }
        scores: dict[str, Scores] = {}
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

    def merit(self, evaluation: Evaluation) -> float:
        return evaluation.scores[TOTAL]["miou"]


def _readable(query: Query, answer: NDArray) -> dict[str, object]:
    return {
        "video": query.video,
        "sentence": query.sentence,
        "span": answer[0, :2].tolist(),
        "spans": answer.tolist(),
    }
