"""One person's logit on the differences between two gambles, with or without lapses."""

import math
from typing import NamedTuple

import numpy as np
from scipy import special

from neurovalue._results import Floats
from neurovalue.choice._probit import MOST_FITTED_LAPSE, Lapse

_MOST_STEPS = 100
_LAST_GAIN = 1e-7
_HOPE = 30  # a fit is given up once it trails the best by this many times its next step's gain
NO_RIDGE = 1e-4  # on columns of unit spread. It only keeps a separated fit finite
COMPARING_RIDGE = 0.006
"""A weak prior. Without it, lapses explain a good chooser's few errors, and the slope runs away."""
ANY_LAPSE = np.linspace(0, 0.7, 11) ** 2
"""The rates tried for a comparison, which allows for lapses whatever the user asked for."""


class OwnLogit(NamedTuple):
    """The intercept is first."""

    coef: Floats
    covariance: Floats
    lapse: float
    chances: Floats
    """Of choosing the first gamble in each trial, lapses aside."""
    is_separated: bool

    def z(self, column: int) -> float:
        return float(self.coef[column] / math.sqrt(self.covariance[column, column]))

    def ratio_interval(self, above: int, below: int) -> tuple[float, float]:
        """Fieller's 95% interval of one coefficient over another. NaN where it has no limits."""
        both = [above, below]
        square = (
            np.outer(self.coef[both], self.coef[both])
            - 1.96**2 * self.covariance[np.ix_(both, both)]
        )
        if self.is_separated or square[1, 1] <= 0:
            return math.nan, math.nan
        reach = math.sqrt(max(square[0, 1] ** 2 - square[0, 0] * square[1, 1], 0))
        return float((square[0, 1] - reach) / square[1, 1]), float(
            (square[0, 1] + reach) / square[1, 1]
        )


def lapses_to_try(lapse: Lapse) -> Floats:
    """For a person's own fit."""
    return np.linspace(0, MOST_FITTED_LAPSE, 21) if lapse == "fit" else np.array([lapse])


def fit_logit(
    columns: Floats, first: Floats, lapses: Floats, ridge: float = NO_RIDGE
) -> OwnLogit | None:
    """The best fit at any of the lapse rates, or None if the terms cannot be told apart.

    `columns` is (trials, terms).
    """
    spread = np.append(1, columns.std(axis=0))
    if len(first) <= len(spread) or not spread.all():
        return None
    centre = np.append(0, columns.mean(axis=0))
    x = (np.column_stack([np.ones(len(first)), columns]) - centre) / spread
    if np.linalg.matrix_rank(x, tol=1e-6) < len(spread):
        return None
    coefs, heights, informations = _climb(x, first, lapses, ridge)
    best = int(heights.argmax())
    back = np.diag(1 / spread)  # to the columns' own units
    back[0] -= centre / spread
    odds = x @ coefs[best]
    chances = special.expit(odds)
    return OwnLogit(
        coef=back @ coefs[best],
        covariance=back @ np.linalg.inv(informations[best]) @ back.T,
        lapse=float(lapses[best]),
        chances=chances,
        is_separated=bool(np.linalg.eigvalsh(informations[best])[0] < 30 * NO_RIDGE),
    )


def _climb(x: Floats, first: Floats, lapses: Floats, ridge: float) -> tuple[Floats, Floats, Floats]:
    """Fisher scoring at each lapse rate. Gives the coefficients, heights and informations."""
    floor = lapses[:, None] / 2
    sign = 2 * first - 1

    def of_choices(coefs: Floats) -> tuple[Floats, Floats]:
        """The chance of each choice without lapses, and with them."""
        attentive = special.expit(sign * (coefs @ x.T))
        return attentive, (floor + (1 - 2 * floor) * attentive).clip(1e-300, 1 - 1e-16)

    def height(coefs: Floats) -> Floats:
        return np.asarray(
            np.log(of_choices(coefs)[1]).sum(axis=1) - ridge * (coefs**2).sum(axis=1) / 2
        )

    coefs = np.zeros((len(lapses), x.shape[1]))
    heights = height(coefs)
    stride = np.ones(len(lapses))
    for _ in range(_MOST_STEPS):
        attentive, chance = of_choices(coefs)
        change = (1 - 2 * floor) * attentive * (1 - attentive)
        gradient = (sign * change / chance) @ x - ridge * coefs
        weights = change**2 / (chance * (1 - chance))
        informations = (x.T * weights[:, None]) @ x + ridge * np.eye(x.shape[1])
        step = np.linalg.solve(informations, gradient[..., None])[..., 0]
        gains = (step * gradient).sum(axis=1)
        may_be_best = heights + _HOPE * gains >= heights.max()
        if gains[may_be_best].max() < _LAST_GAIN:
            break
        tried = coefs + stride[:, None] * step
        reached = height(tried)
        rose = reached > heights
        coefs[rose] = tried[rose]
        heights[rose] = reached[rose]
        stride = np.where(rose, np.minimum(2 * stride, 1), stride / 4)
    return coefs, heights, informations
