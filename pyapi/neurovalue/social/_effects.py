"""The main model's coefficients as probabilities, with all of a variable's terms moved together."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from neurovalue._results import Floats, result
from neurovalue.social._curves import GAMES
from neurovalue.social._models import SocialModel
from neurovalue.social._trials import SocialTrials
from neurovalue.stats._logistic import percentile_limits
from neurovalue.stats._panel import INTERCEPT
from neurovalue.stats._random_logit import chance

_MOST_DRAWS = 2000
_MOST_CELLS = 400
_POINTS = 25


@result
class Effect:
    """A change in the probability of subtracting, with its 95% interval from the bootstrap."""

    size: float
    interval: tuple[float, float]


@result
class Effects:
    """Averaged over the trials in which subtracting was possible, and integrated over people."""

    skill: Effect
    """Of a skill game in place of a luck game, at the same scores."""
    point_in_skill: Effect
    point_in_luck: Effect
    """Of one more point for the best other player."""
    point_difference: Effect
    best_other: Floats
    fitted: Mapping[str, Floats]
    """For each game, the probability at each `best_other`, averaged over that game's own scores."""


def _log_odds(coef: Mapping[str, float], score: Floats, best: Floats, skill: int) -> Floats:
    common = coef[INTERCEPT] + coef["score"] * score + coef["maxother"] * best
    extra = coef["skill"] + coef["score:skill"] * score + coef["maxother:skill"] * best
    return common + skill * extra


def effects(trials: SocialTrials, model: SocialModel, draws: pd.DataFrame) -> Effects:
    possible = trials.known("subtracts") & (trials["maxother"] > 0)
    scores = np.column_stack([trials["score"], trials["maxother"]])[possible]
    cells, counts = np.unique(scores, axis=0, return_counts=True)
    if len(cells) > _MOST_CELLS:  # scores that are not whole: an even sample stands for them
        ordered = np.repeat(cells, counts, axis=0)
        cells = ordered[np.linspace(0, len(ordered) - 1, _MOST_CELLS).astype(int)]
        counts = np.ones(_MOST_CELLS, np.intp)
    score, best = cells.T
    shares = counts / counts.sum()

    def sizes(coef: Mapping[str, float]) -> list[float]:
        if math.isnan(coef["sigma_u"]):
            return [math.nan] * 4
        cases = [(best + half, skill) for skill in (1, 0) for half in (0, -0.5, 0.5)]
        eta = np.array([_log_odds(coef, score, other, skill) for other, skill in cases])
        p = (chance(eta, coef["sigma_u"]) @ shares).tolist()
        return [p[0] - p[3], p[2] - p[1], p[5] - p[4], p[2] - p[1] - p[5] + p[4]]

    coef = {name: term.coef for name, term in model.terms.items()} | {"sigma_u": model.sigma_u}
    rows = draws.to_numpy()[:_MOST_DRAWS].tolist()
    spread = np.array([sizes(dict(zip(draws.columns, row, strict=True))) for row in rows])
    skill, in_skill, in_luck, difference = (
        Effect(size=size, interval=percentile_limits(column))
        for size, column in zip(sizes(coef), spread.T, strict=True)
    )
    grid = np.linspace(best.min(), best.max(), _POINTS)
    fitted = {}
    for name, game in GAMES.items():
        own = trials["score"][possible & (trials["skill"] == game)]
        own = np.quantile(own, (np.arange(100) + 0.5) / 100, method="inverted_cdf")
        fitted[name] = chance(_log_odds(coef, own, grid[:, None], game), model.sigma_u).mean(axis=1)
    return Effects(
        skill=skill,
        point_in_skill=in_skill,
        point_in_luck=in_luck,
        point_difference=difference,
        best_other=grid,
        fitted=fitted,
    )
