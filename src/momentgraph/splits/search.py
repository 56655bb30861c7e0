"""Choose by simulated annealing which units to take out of training, so that every quota is filled.

Nothing here knows about language. Units show facts, and a candidate for a place is eligible while the facts
that it wants seen, and unseen, are so in training.
"""

import math
import random
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import NamedTuple

from momentgraph.utils.progress import track

ROUNDS = 25  # each tries as many moves as there are units
LEAST_MOVES_PER_ROUND = 300
BUNDLE_MOVE_SHARE = 0.15
FIRST_TEMPERATURE, LAST_TEMPERATURE = 1.5, 0.02


class Candidate(NamedTuple):
    """A way for `query` to count towards `quotas`. Candidates that agree in both count once."""

    query: int
    quotas: tuple[Hashable, ...]
    seen: Sequence[Hashable]
    unseen: Sequence[Hashable]


class SearchState:
    """Each unit's side and the energy, updated at a cost that does not grow with the corpus.

    The energy is the sum over quotas of shortfall squared over size. Where they cannot all be filled,
    it is least when each falls short by the same share.
    """

    def __init__(
        self,
        units: Sequence[Iterable[Hashable]],
        candidates: Iterable[Candidate],
        quotas: Mapping[Hashable, float],
    ) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._wanted_seen: dict[int, list[int]] = defaultdict(list)  # candidates, by fact
        self._wanted_unseen: dict[int, list[int]] = defaultdict(list)
        self._unmet: list[int] = []  # conditions, by candidate
        self._place: list[int] = []  # by candidate
        places: dict[tuple[int, tuple[Hashable, ...]], int] = {}
        for number, candidate in enumerate(candidates):
            for fact in candidate.seen:
                self._wanted_seen[self._number(fact)].append(number)
            for fact in candidate.unseen:
                self._wanted_unseen[self._number(fact)].append(number)
            self._unmet.append(len(candidate.seen))
            self._place.append(places.setdefault((candidate.query, candidate.quotas), len(places)))
        order = {quota: number for number, quota in enumerate(quotas)}
        self._quotas = [[order[quota] for quota in own] for _, own in places]  # by place
        self._eligible = [0] * len(places)  # candidates, by place
        self._sizes, self._shortfall = list(quotas.values()), list(quotas.values())
        self._facts = [list({self._numbers[f] for f in unit if f in self._numbers}) for unit in units]
        self._shown = [0] * len(self._numbers)  # training units, by fact
        self.training = [False] * len(units)
        self.energy = sum(self._sizes)
        for number, unmet in enumerate(self._unmet):
            if not unmet:
                self._count_eligible(number, +1)
        self.move(range(len(units)))

    def move(self, units: Iterable[int]) -> None:
        """Send each unit to the other side."""
        shown = self._shown
        for unit in units:
            self.training[unit] = joins = not self.training[unit]
            step = 1 if joins else -1
            for fact in self._facts[unit]:
                shown[fact] += step
                if shown[fact] == joins:  # the first unit to show it, or the last
                    self._revise(self._wanted_seen[fact], -step)
                    self._revise(self._wanted_unseen[fact], step)

    def _number(self, fact: Hashable) -> int:
        return self._numbers.setdefault(fact, len(self._numbers))

    def _revise(self, candidates: list[int], step: int) -> None:
        unmet, edge = self._unmet, step > 0
        for candidate in candidates:
            unmet[candidate] += step
            if unmet[candidate] == edge:
                self._count_eligible(candidate, -step)

    def _count_eligible(self, candidate: int, step: int) -> None:
        place = self._place[candidate]
        self._eligible[place] += step
        if self._eligible[place] == (step > 0):
            for quota in self._quotas[place]:
                before = self._shortfall[quota]
                self._shortfall[quota] = after = before - step
                change = (after * after if after > 0 else 0) - (before * before if before > 0 else 0)
                self.energy += change / self._sizes[quota]


def anneal(state: SearchState, bundles: Sequence[Sequence[int]], seed: int) -> None:
    """Lower the state's energy by moving one unit, or by taking a whole bundle out of training.

    A bundle is every unit that shows one pair or word. Single moves would never hold out a common one,
    since nothing is gained until its last unit has left.
    """
    rng, count = random.Random(seed), len(state.training)
    for number in track(range(ROUNDS), "Choosing test videos"):
        temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** (number / (ROUNDS - 1))
        for _ in range(max(count, LEAST_MOVES_PER_ROUND)):
            if bundles and rng.random() < BUNDLE_MOVE_SHARE:
                units = [unit for unit in rng.choice(bundles) if state.training[unit]]
            else:
                units = [rng.randrange(count)]
            allowed = state.energy - temperature * math.log(1 - rng.random())
            state.move(units)
            if state.energy > allowed:
                state.move(units)
