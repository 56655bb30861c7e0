"""Simulated annealing: which units to take out of training so that every quota is filled.

Nothing here knows about language. Units show facts, and an offer to fill a place stands while the facts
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


class Offer(NamedTuple):
    """`query` would count towards `quotas`. Offers that agree in both are one place, and count once."""

    query: int
    quotas: tuple[Hashable, ...]
    seen: Sequence[Hashable]
    unseen: Sequence[Hashable]


class Ledger:
    """Counts that follow each move of a unit, at a cost that does not grow with the corpus.

    The energy is the sum over quotas of shortfall squared over size. Where they cannot all be filled,
    it is least when each falls short by the same share.
    """

    def __init__(
        self, units: Sequence[Iterable[Hashable]], offers: Iterable[Offer], quotas: Mapping[Hashable, float]
    ) -> None:
        self._numbers: dict[Hashable, int] = {}
        self._wanted_seen: dict[int, list[int]] = defaultdict(list)  # offers, by fact
        self._wanted_unseen: dict[int, list[int]] = defaultdict(list)
        self._unmet: list[int] = []  # conditions, by offer
        self._place: list[int] = []  # by offer
        places: dict[tuple[int, tuple[Hashable, ...]], int] = {}
        for number, offer in enumerate(offers):
            for fact in offer.seen:
                self._wanted_seen[self._number(fact)].append(number)
            for fact in offer.unseen:
                self._wanted_unseen[self._number(fact)].append(number)
            self._unmet.append(len(offer.seen))
            self._place.append(places.setdefault((offer.query, offer.quotas), len(places)))
        order = {quota: number for number, quota in enumerate(quotas)}
        self._quotas = [[order[quota] for quota in own] for _, own in places]  # by place
        self._standing = [0] * len(places)  # offers, by place
        self._sizes, self._shortfall = list(quotas.values()), list(quotas.values())
        self._facts = [list({self._numbers[f] for f in unit if f in self._numbers}) for unit in units]
        self._shown = [0] * len(self._numbers)  # training units, by fact
        self.training = [False] * len(units)
        self.energy = sum(self._sizes)
        for offer_number, unmet in enumerate(self._unmet):
            if not unmet:
                self._stand(offer_number, +1)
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

    def _revise(self, offers: list[int], step: int) -> None:
        unmet, edge = self._unmet, step > 0
        for offer in offers:
            unmet[offer] += step
            if unmet[offer] == edge:
                self._stand(offer, -step)

    def _stand(self, offer: int, step: int) -> None:
        place = self._place[offer]
        self._standing[place] += step
        if self._standing[place] == (step > 0):
            for quota in self._quotas[place]:
                before = self._shortfall[quota]
                self._shortfall[quota] = after = before - step
                change = (after * after if after > 0 else 0) - (before * before if before > 0 else 0)
                self.energy += change / self._sizes[quota]


def anneal(ledger: Ledger, bundles: Sequence[Sequence[int]], seed: int) -> None:
    """Lower the ledger's energy by moving one unit, or by taking a whole bundle out of training.

    A bundle is every unit that shows one pair or word. Single moves would never hold out a common one,
    since nothing is gained until its last unit has left.
    """
    rng, count = random.Random(seed), len(ledger.training)
    for number in track(range(ROUNDS), "Choosing test videos"):
        temperature = FIRST_TEMPERATURE * (LAST_TEMPERATURE / FIRST_TEMPERATURE) ** (number / (ROUNDS - 1))
        for _ in range(max(count, LEAST_MOVES_PER_ROUND)):
            if bundles and rng.random() < BUNDLE_MOVE_SHARE:
                units = [unit for unit in rng.choice(bundles) if ledger.training[unit]]
            else:
                units = [rng.randrange(count)]
            allowed = ledger.energy - temperature * math.log(1 - rng.random())
            ledger.move(units)
            if ledger.energy > allowed:
                ledger.move(units)
