"""How simulated people in the skill-and-luck experiment, and the server's bots, answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._checks import real_number
from neurovalue._results import Floats
from neurovalue.games._protocol import MOST_RATING

Whole = NDArray[np.int64]

RATINGS = {
    "disappointed": {
        "Intercept": 5.0,
        "score": -0.35,
        "score:skill": -0.1,
        "maxother": 0.15,
        "maxother:skill": 0.175,
    },
    "unlucky": {
        "Intercept": 4.5,
        "score": -0.4,
        "score:skill": 0.15,
        "maxother": 0.45,
        "maxother:skill": -0.45,
    },
}
"""Smaller than the paper's, so that ratings seldom meet the scale's ends, which would bias them."""
LIKELY = {"Intercept": -2.0, "score": 0.55, "skill": -0.8, "rscore": 0.25}
_RATING_SD = 1.0
_RATING_PERSON_SD = 0.6
_LIKELY_PERSON_SD = 1.2
TRAITS = 6


class Answers(NamedTuple):
    disappointed: Whole
    unlucky: Whole
    subtracted: Whole
    """From the other player with the higher score."""
    likely: Whole


@dataclass(frozen=True, kw_only=True)
class Players:
    """See `simulate.skill_luck`."""

    merit: float = -3.5
    signalling: float = 0.6
    person_sd: float = 1.5
    spread: float = 0.0

    @classmethod
    def checked(cls, merit: float, signalling: float, person_sd: float, spread: float) -> "Players":
        return cls(
            merit=real_number("merit", merit, -50, 50),
            signalling=real_number("signalling", signalling, -50, 50),
            person_sd=real_number("person_sd", person_sd, 0, 50),
            spread=real_number("spread", spread, 0, 50),
        )

    @property
    def subtracting(self) -> dict[str, float]:
        """The log-odds of subtracting, where somebody else has points."""
        usual = {"Intercept": -1.5, "score": -0.3, "score:skill": 0.0, "maxother": 0.5}
        return usual | {"skill": self.merit, "maxother:skill": self.signalling}

    def answer(
        self, traits: Floats, skill: Whole, score: Whole, best: Whole, rng: np.random.Generator
    ) -> Answers:
        """For rows of standard normal traits (rows, TRAITS), and the best other score."""
        terms = {"Intercept": 1, "score": score, "skill": skill, "maxother": best}
        terms |= {"rscore": score - best, "score:skill": score * skill}
        terms["maxother:skill"] = best * skill

        def linear(effects: dict[str, float]) -> Floats:
            return np.asarray(sum(size * np.asarray(terms[t]) for t, size in effects.items()))

        def rating(level: Floats) -> Whole:
            return level.round().clip(0, MOST_RATING).astype(np.int64)

        n = len(score)
        disappointed, unlucky = (
            rating(linear(effects) + _RATING_PERSON_SD * trait + rng.normal(0, _RATING_SD, n))
            for effects, trait in zip(RATINGS.values(), traits.T, strict=False)
        )
        *_, keenness, own_merit, own_signalling, suspicion = traits.T
        own_ways = self.spread * skill * (own_merit + 0.25 * own_signalling * best)
        urge = linear(self.subtracting) + self.person_sd * keenness + own_ways
        subtracts = (urge + rng.logistic(size=n) > 0) & (best > 0)
        amount = 1 + rng.binomial(np.maximum(best - 1, 0), 0.25 + 0.5 * (best > score))
        belief = linear(LIKELY) + _LIKELY_PERSON_SD * suspicion + rng.logistic(size=n)
        return Answers(disappointed, unlucky, subtracts * amount, rating(5.5 + belief))
