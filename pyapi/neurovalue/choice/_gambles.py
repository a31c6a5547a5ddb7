"""Choices between gambles, counted for each person or for all, in any sets of the trials."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.choice._choice_table import pair_codes
from neurovalue.choice._pairs import amounts
from neurovalue.choice._value import Outcomes
from neurovalue.choice._value_fit import Counts
from neurovalue.stats._means import group_means
from neurovalue.tables._codes import Codes, combine, first_rows, occurrence

_CLEARLY = 2.58  # standard errors


@dataclass(frozen=True)
class Gambles:
    names: tuple[str, ...]
    unit: float
    """The largest amount. All are divided by it, so that no currency changes a fit."""
    outcomes: Outcomes
    """Of each distinct pair. The rest have an entry for each trial."""
    pair: Codes
    person: Codes
    first: Floats

    @classmethod
    def of(
        cls,
        subjects: tuple[str, ...],
        subject: Codes,
        pairs: Floats,
        otherwise: Floats,
        first: Floats,
    ) -> Self:
        present, person = np.unique(subject, return_inverse=True)
        pair = pair_codes([*pairs.T, *otherwise.T])
        unit = float(max(np.abs(amounts(pairs)).max(), np.abs(otherwise).max()))
        outcomes = Outcomes.of(pairs[first_rows(pair)], unit, otherwise[first_rows(pair)])
        return cls(tuple(subjects[k] for k in present), unit, outcomes, pair, person, first)

    @property
    def has_varied_chances(self) -> bool:
        """Whether the weights of probabilities can be told from the sensitivity."""
        chance = self.outcomes.chance[self.outcomes.sign != 0]
        return len(np.unique(chance[(chance > 0) & (chance < 1)].round(9))) > 1

    def go_against_value(self) -> NDArray[np.bool_]:
        """For each person, whether the choices clearly fall as the expected value rises."""
        outcomes = self.outcomes
        chance = np.where(outcomes.lesser, 1 - outcomes.chance, outcomes.chance)
        lead = (outcomes.sign * np.exp(outcomes.log_size) * chance).sum(axis=0)[self.pair]
        lead = lead - group_means(lead, self.person)[self.person]
        rate = group_means(self.first, self.person)
        score = np.bincount(self.person, lead * self.first)
        variance = np.bincount(self.person, lead**2) * rate * (1 - rate)
        return np.asarray(score < -_CLEARLY * np.sqrt(variance) - 1e-9)

    def pooled(self, sets: NDArray[np.bool_]) -> Counts:
        """A row for each of the sets (sets, trials)."""
        return self._counts(sets, np.zeros_like(self.person))

    def by_person(self, sets: NDArray[np.bool_]) -> Counts:
        """A row for each person in the first set, then in the second, and so on."""
        return self._counts(sets, self.person)

    def _counts(self, sets: NDArray[np.bool_], owner: Codes) -> Counts:
        cell = combine(owner, self.pair)
        rows = first_rows(cell)
        column = occurrence(owner[rows])
        index = np.zeros((owner.max() + 1, column.max() + 1), np.intp)
        index[owner[rows], column] = self.pair[rows]
        place = owner * index.shape[1] + column[cell]
        trials, yes = (
            np.array([np.bincount(place, kept * w, index.size) for kept in sets], np.float64)
            for w in (1.0, self.first)
        )
        outcomes = self.outcomes.take(np.tile(index, (len(sets), 1)))
        return Counts(outcomes, trials.reshape(-1, index.shape[1]), yes.reshape(-1, index.shape[1]))

    def folds(self, n: int, rng: np.random.Generator) -> Codes:
        """Deal each person's trials of each pair round the folds, in random order."""
        order = np.lexsort((rng.random(len(self.pair)), self.pair, self.person))
        fold = np.empty_like(order)
        fold[order] = np.arange(len(order)) % n
        return fold
