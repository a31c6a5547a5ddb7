"""Simulated skill-and-luck studies, each judged as `social` judges a real one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neurovalue._results import Floats
from neurovalue.games._protocol import Round
from neurovalue.resampling import replicate_generator
from neurovalue.simulate._players import Players
from neurovalue.simulate._skill_luck import play_triads
from neurovalue.social._principles import EXPECTED, Evidence
from neurovalue.social._trials import SocialTrials, variables_of

_COLUMNS = ("skill", "score", "other1", "other2", "subtracted")


@dataclass(frozen=True)
class StudyJob:
    """A replicate is (sizes, principles): 1 where it is supported. Smaller sizes are nested."""

    players: Players
    plan: Sequence[Round]
    accuracy: float
    cap: int | None
    people: Sequence[int]
    uses_blas: ClassVar[bool] = True

    @property
    def cost_us(self) -> float:
        return 30.0 * len(self.plan) * sum(self.people)

    def allocate(self, n: int) -> Floats:
        return np.empty((n, len(self.people), len(EXPECTED)))

    def fill(self, key: int, first: int, out: Floats) -> None:
        trials = len(self.plan)
        for replicate, rows in enumerate(out, first):
            rng = replicate_generator(key, replicate)
            table = play_triads(
                self.players, self.plan, max(self.people), self.accuracy, self.cap, rng
            )
            table = table[table["scanned"] == 1]
            for people, row in zip(self.people, rows, strict=True):
                numbers = {c: table[c].to_numpy(np.float64)[: people * trials] for c in _COLUMNS}
                person = np.arange(people).repeat(trials)
                evidence = Evidence(SocialTrials(variables_of(numbers, 0), person, ()))
                row[:] = [evidence.supports(term) for term in EXPECTED]
