"""Maximum likelihood for prospect theory, for many choosers and sets of trials at once.

Cross-validation with shrinkage takes some 100,000 small fits. One at a time in SciPy they would
take minutes, so they advance together by damped Fisher scoring.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from neurovalue._results import Floats
from neurovalue.choice._value import (
    EXPONENT,
    GAMMA,
    LOSS_GAMMA,
    PARAMETERS,
    SENSITIVITY,
    Outcomes,
    as_row,
    limits,
)
from neurovalue.tables._codes import Codes

_MOST_STEPS = 300
_LAST_GAIN = 1e-9
_STARTS = (2.0, 0.0, 0.0), (3.0, -1.5, -1.0), (2.0, -0.5, 0.8)  # log sensitivity, exponent, gamma
_MOST_ROUNDS = 40
_LAST_SHIFT = 2e-3
_PRIOR_SPREAD, _PRIOR_PEOPLE = 0.5, 1  # keep the group's covariance invertible


@dataclass(frozen=True)
class ValueModel:
    weighting: str
    base: Floats
    """The parameters that are held."""
    free: Codes

    @classmethod
    def of(cls, weighting: str, fixed: Mapping[str, float], wanted: NDArray[np.bool_]) -> Self:
        free = [k for k, name in enumerate(PARAMETERS) if wanted[k] and name not in fixed]
        return cls(weighting, as_row(fixed), np.array(free))

    @property
    def key(self) -> bytes:
        """The same for equal models."""
        return self.weighting.encode() + self.base.tobytes() + self.free.tobytes()

    @property
    def bounds(self) -> tuple[Floats, Floats]:
        ranges = limits(self.weighting)
        low, high = (as_row({name: ends[k] for name, ends in ranges.items()}) for k in (0, 1))
        return low[self.free], high[self.free]

    def rows(self, free: Floats) -> Floats:
        """All six parameters (..., 6), from the free ones."""
        rows = np.tile(self.base, (*free.shape[:-1], 1))
        rows[..., self.free] = free
        return rows


@dataclass(frozen=True)
class Counts:
    """What each of n fits is to explain. The arrays are (n, pairs), and padded with no trials."""

    outcomes: Outcomes
    trials: Floats
    yes: Floats

    def take(self, index: NDArray[Any]) -> "Counts":
        return Counts(self.outcomes.take(index), self.trials[index], self.yes[index])


@dataclass(frozen=True)
class Peak:
    """The arrays have a row for each fit, and hold the free parameters only."""

    at: Floats
    loglik: Floats
    gradient: Floats
    information: Floats
    """These three leave out any prior."""


def evaluate(model: ValueModel, counts: Counts, at: Floats) -> Peak:
    odds, slopes = counts.outcomes.log_odds(model.rows(at), model.weighting)
    change = np.stack([slopes[k] for k in model.free], axis=1)
    chance = special.expit(odds)
    expected = counts.trials * chance
    return Peak(
        at,
        (counts.trials * special.log_expit(odds) - (counts.trials - counts.yes) * odds).sum(axis=1),
        np.einsum("nkc,nc->nk", change, counts.yes - expected),
        (change * (expected * (1 - chance))[:, None]) @ change.mT,
    )


def climb(
    model: ValueModel,
    counts: Counts,
    start: Floats,
    prior: tuple[Floats, Floats] | None = None,
    last_gain: float = _LAST_GAIN,
) -> Peak:
    """The peak near each start, within the bounds. A normal `prior` is its means and precisions."""
    low, high = model.bounds
    eye = np.eye(len(model.free))
    centre, precision = prior or (start, np.zeros((len(start), *eye.shape)))
    best = evaluate(model, counts, start.clip(low, high))
    damping = np.full(len(start), 1e-3)
    active = np.arange(len(start))

    def pull(at: Floats) -> tuple[Floats, Floats]:
        force = np.einsum("nij,nj->ni", precision[active], away := centre[active] - at)
        return -(force * away).sum(axis=1) / 2, force

    for _ in range(_MOST_STEPS):
        at = best.at[active]
        penalty, force = pull(best.at[active])
        gradient = best.gradient[active] + force
        curvature = best.information[active] + precision[active]
        moving = np.where(gradient > 0, at < high, at > low)
        matrix = curvature * (moving[:, None] & moving[..., None]) * (1 + 1e-12 * eye)
        matrix += damping[active, None, None] * eye
        step = np.linalg.solve(matrix, (gradient * moving)[..., None])[..., 0]
        going = (step * gradient).sum(axis=1) > last_gain
        step = (at + step / np.abs(step).max(axis=1, keepdims=True).clip(1)).clip(low, high) - at
        foreseen = (step * (gradient - np.einsum("nij,nj->ni", curvature, step) / 2)).sum(axis=1)
        if not len(active := active[going]):
            break
        trial = evaluate(model, counts.take(active), (at + step)[going].clip(low, high))
        gain = trial.loglik + pull(trial.at)[0] - best.loglik[active] - penalty[going]
        for name, array in vars(best).items():
            array[active[gain > 0]] = getattr(trial, name)[gain > 0]
        factor = np.where(gain > 0.7 * np.abs(foreseen[going]), 0.2, 1.0)
        factor = np.where(gain > 0.3 * np.abs(foreseen[going]), factor, 6.0)
        damping[active] = (damping[active] * factor).clip(1e-10)
    return best


def maximise(model: ValueModel, counts: Counts, near: Floats | None = None) -> Peak:
    """The highest peak from several starts, one of which may be `near` (n, free)."""
    rows = np.zeros((len(_STARTS), len(PARAMETERS)))
    rows[:, [SENSITIVITY, EXPONENT, GAMMA]] = _STARTS
    rows[:, LOSS_GAMMA] = rows[:, GAMMA]
    concave = not {EXPONENT, GAMMA, LOSS_GAMMA} & set(model.free.tolist())
    n = len(counts.yes)
    usual = rows[: 1 if concave else None, model.free]
    starts = np.concatenate([usual.repeat(n, axis=0), *([] if near is None else [near])])
    peaks = climb(model, counts.take(np.arange(len(starts)) % n), starts)
    highest = peaks.loglik.reshape(-1, n).argmax(axis=0) * n + np.arange(n)
    return Peak(*(array[highest] for array in vars(peaks).values()))


@dataclass(frozen=True)
class Shrunk:
    peak: Peak
    covariance: Floats
    """(n, free, free): of each chooser's parameters, given the choices and the group."""
    centre: Floats
    """(sets, priors, free): the mean of everyone's parameters, and then of each cohort's."""


def shrink(model: ValueModel, counts: Counts, centre: Floats, prior: Codes) -> Shrunk:
    """Empirical Bayes, for as many sets of all people as `centre` (sets, free) has.

    `prior` (people,) is 0 for those drawn toward everyone, and else their cohort's number from 1.
    The parameters are normal within each. Its mean and covariance come from expectation
    maximisation, with a normal approximation at each chooser's peak.
    """
    sets, free = centre.shape
    members = (prior == np.arange(prior.max() + 1)[:, None]).astype(np.float64)
    members[0] = 1
    sizes = members.sum(axis=1)
    floor = _PRIOR_SPREAD**2 * np.eye(free)
    at = centre.repeat(len(prior), axis=0)
    centre = np.tile(centre[:, None], (1, len(members), 1))
    spread = np.tile(floor, (sets, len(members), 1, 1))
    for _ in range(_MOST_ROUNDS):
        precision = np.asarray(np.linalg.inv(spread), np.float64)[:, prior].reshape(-1, free, free)
        peak = climb(model, counts, at, (centre[:, prior].reshape(-1, free), precision), 1e-4)
        shift = np.abs(peak.at - at).max()
        at = peak.at
        covariance = np.asarray(np.linalg.inv(peak.information + precision), np.float64)
        by_set = at.reshape(sets, -1, free)
        centre = members @ by_set / sizes[:, None]
        away = (by_set[:, None] - centre[:, :, None]) * members[..., None]
        doubt = members @ covariance.reshape(sets, len(prior), -1)
        scatter = away.mT @ away + doubt.reshape(spread.shape)
        spread = (scatter + _PRIOR_PEOPLE * floor) / (sizes + _PRIOR_PEOPLE)[:, None, None]
        if shift < _LAST_SHIFT:
            break
    return Shrunk(peak, covariance, centre)
