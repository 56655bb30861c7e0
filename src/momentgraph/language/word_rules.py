"""spaCy's rules for parts of speech and lemmas, run once for each distinct word.

Matching its 179 rules against every token takes as long as the parser does. All but a few look only at one
token's spelling, tag and dependency label, so their results can be remembered.
"""

from collections.abc import Callable, Sequence
from typing import cast

import numpy as np
from spacy.tokens import Doc
from thinc.types import Ints2d

# The rules that read two tokens begin with one of these words, or with the "there" of "there is".
CONTEXT_WORDS = {"ai", "c'm", "gon", "got", "let", "y", "y'"}
CONTEXT_LABEL = "expl"
INPUTS: list[int | str] = ["ORTH", "TAG", "DEP"]
OUTPUTS: list[int | str] = ["POS", "MORPH", "LEMMA"]


class WordRules:
    def __init__(self, rules: Sequence[Callable[[Doc], Doc]]) -> None:
        self._rules = rules
        self._results: dict[tuple[int, ...], list[int] | None] = {}  # None where the context matters

    def __call__(self, doc: Doc) -> Doc:
        results = []
        for inputs in map(tuple, doc.to_array(INPUTS).tolist()):
            if inputs not in self._results:
                self._results[inputs] = self._apply_to_word(doc, *inputs)
            results.append(self._results[inputs])
        if None in results:
            return self._apply(doc)
        return doc.from_array(OUTPUTS, cast(Ints2d, np.array(results, dtype=np.uint64)))

    def _apply_to_word(self, doc: Doc, spelling: int, tag: int, label: int) -> list[int] | None:
        alone = Doc(doc.vocab, words=[doc.vocab.strings[spelling]])
        word = alone[0]
        word.tag, word.dep = tag, label
        # White space is left to the rules too, since they change its tag and label.
        if word.lower_ in CONTEXT_WORDS or word.dep_ == CONTEXT_LABEL or word.is_space:
            return None
        return self._apply(alone).to_array(OUTPUTS)[0].tolist()

    def _apply(self, doc: Doc) -> Doc:
        for rule in self._rules:
            doc = rule(doc)
        return doc
