"""One model of a study: how bias, threshold and lapses are spread over each cohort's people.

Each of the three is logistic across people, around a centre that depends on the cohort and the
covariates, with a scale for each cohort. A person's three are summed out over a grid, and the
centres and scales are found by Newton's method.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from neurovalue._results import Floats
from neurovalue.choice._grid import AXES, Axis, Singles
from neurovalue.stats._influence import Coefficients, Regressors, mean_regression

_POINT, _THRESHOLD, _LAPSE = range(3)
_LAPSE_ALLOWANCE = 0.3
"""Real people who are very biased also have high thresholds, which the model does not know. On the
Vancouver people, that makes its correction of a log threshold too large by about this times the
lapse rate, and a large study would take that for a finding."""
_MOST_STEPS = 60
_LAST_GAIN = 2e-4  # then no estimate is off by more than 0.02 standard errors
_SCALE_LEEWAY = 1.0  # the standard deviation of the prior on a scale's logarithm
_UNUSUAL_SHARE = 0.2
_UNUSUAL_SPREAD = 3
_STRAYS = 1e-7  # the chance of each cell that is kept for people far from all others

# A person's distribution on an axis has a centre and a log scale. These number its cells' chances,
# and their first and second derivatives in those two.
_CHANCE = 0
_FIRST = (1, 2)
_SECOND = ((3, 4), (4, 5))


class _Slope(NamedTuple):
    """The penalised log-likelihood at one set of parameters."""

    height: float
    gradient: Floats
    curvature: Floats
    scores: Floats
    """(people, parameters): each person's part of the gradient."""


@dataclass(frozen=True)
class PopulationFit:
    point: Coefficients
    log_threshold: Coefficients
    posteriors: tuple[Floats, ...]
    """(people, nodes) for each of the AXES, given the person's choices and their cohort."""


def fit_population(likelihoods: Singles, regressors: Regressors) -> PopulationFit:
    """Fit the `likelihoods` of one session of each person."""
    model = _PopulationModel(likelihoods, regressors)
    at, slope = model.climb()
    inverse = _inverse(slope.curvature)
    influence = slope.scores @ inverse
    of_prior = (inverse * model.precision) @ inverse

    posteriors = model.posteriors(at)
    lapses = mean_regression(regressors, posteriors[_LAPSE] @ AXES[_LAPSE].nodes ** 2).values

    def coefficients(axis: int, allowance: Floats) -> Coefficients:
        own = model.centres(axis)
        means = posteriors[axis] @ AXES[axis].nodes
        return Coefficients(
            regressors, at[own], influence[:, own], of_prior[own, own], allowance, means
        )

    return PopulationFit(
        point=coefficients(_POINT, np.zeros_like(lapses)),
        log_threshold=coefficients(_THRESHOLD, _LAPSE_ALLOWANCE * lapses),
        posteriors=posteriors,
    )


def _inverse(curvature: Floats) -> Floats:
    """Away from the peak the curvature may be negative, and a step must still go uphill."""
    sizes, directions = np.linalg.eigh(curvature)
    return np.asarray((directions / np.abs(sizes).clip(0.05)) @ directions.T)


def _cells(axis: Axis, centre: Floats, log_scale: Floats) -> Floats:
    """(people, 6, nodes): each cell's chance and its derivatives, numbered as above."""
    free = np.exp(log_scale)[:, None]
    scale = axis.least_scale + free
    share = free / scale
    z = (axis.edges - centre[:, None]) / scale
    below = special.expit(z)
    density = below * (1 - below)
    bend = density * (1 - 2 * below)
    at_edges = [
        below,
        -density / scale,
        -density * z * share,
        bend / scale**2,
        (bend * z + density) * share / scale,
        (bend * z * share + density * (2 * share - 1)) * z * share,
    ]
    cells = np.diff(np.stack(at_edges, axis=1), axis=2, prepend=0, append=0)
    cells[:, _CHANCE, -1] += 1
    cells[:, _CHANCE] += _STRAYS
    cells[np.abs(cells) < 1e-12] = 0
    return np.asarray(cells)


class _PopulationModel:
    """For each axis in turn, the parameters are the regressors' and then a log scale a group."""

    def __init__(self, likelihoods: Singles, regressors: Regressors) -> None:
        self._likelihoods = likelihoods
        self._regressors = regressors
        n_groups = regressors.n_groups
        n_terms = regressors.covariates.shape[1]
        self._n_centres = n_groups + n_terms
        self._per_axis = self._n_centres + n_groups
        sizes = [n_groups, n_terms, n_groups]
        self.prior = np.concatenate(
            [np.repeat([axis.usual_centre, 0, np.log(axis.usual_scale)], sizes) for axis in AXES]
        )
        leeways = [np.repeat([axis.leeway, axis.leeway, _SCALE_LEEWAY], sizes) for axis in AXES]
        self.precision = np.concatenate(leeways) ** -2.0

    def centres(self, axis: int) -> slice:
        return slice(axis * self._per_axis, axis * self._per_axis + self._n_centres)

    def _scales(self, axis: int) -> slice:
        return slice(self.centres(axis).stop, (axis + 1) * self._per_axis)

    def climb(self) -> tuple[Floats, _Slope]:
        at = self._start()
        here = self._slope(at)
        for _ in range(_MOST_STEPS):
            step = _inverse(here.curvature) @ here.gradient
            if step @ here.gradient < _LAST_GAIN:
                break
            step /= max(1.0, float(np.abs(step).max()))
            for _ in range(8):
                there = self._slope(at + step)
                if there.height > here.height:
                    break
                step /= 3
            else:
                break
            at = at + step
            here = there
        return at, here

    def _start(self) -> Floats:
        """Least squares on each person's estimates under a wide prior."""
        at = self.prior.copy()
        for k in range(len(AXES)):
            at[self._scales(k)] += 1
        posteriors = self.posteriors(at)
        at = self.prior.copy()
        for k, (axis, posterior) in enumerate(zip(AXES, posteriors, strict=True)):
            means = posterior @ axis.nodes
            at[self.centres(k)] = np.linalg.lstsq(self._regressors.matrix, means)[0]
        return at

    def _all_cells(self, at: Floats) -> list[Floats]:
        regressors = self._regressors
        return [
            _cells(
                axis, regressors.matrix @ at[self.centres(k)], at[self._scales(k)][regressors.group]
            )
            for k, axis in enumerate(AXES)
        ]

    def posteriors(self, at: Floats) -> tuple[Floats, ...]:
        """A few real people lie far out in bias and threshold at once, so some are let do that."""
        wider = at.copy()
        for axis in (_POINT, _THRESHOLD):
            wider[self._scales(axis)] += np.log(_UNUSUAL_SPREAD)
        both = zip(self._weights(at), self._weights(wider), strict=True)
        mixed = [(1 - _UNUSUAL_SHARE) * usual + _UNUSUAL_SHARE * wide for usual, wide in both]
        return tuple(each / each.sum(axis=1, keepdims=True) for each in mixed)

    def _weights(self, at: Floats) -> tuple[Floats, ...]:
        """(people, nodes) for each axis: prior times likelihood, summed over the other two."""
        points, thresholds, lapses = (cells[:, _CHANCE] for cells in self._all_cells(at))
        people, n_points, n_thresholds, n_lapses = self._likelihoods.shape
        by_point = self._likelihoods.reshape(people, n_points, -1)
        others = thresholds[:, :, None] * lapses[:, None, :]
        of_point = by_point @ others.reshape(people, -1, 1).astype(np.float32)
        of_others = points[:, None].astype(np.float32) @ by_point
        joint = of_others.reshape(people, n_thresholds, n_lapses) * others
        return of_point[..., 0] * points, joint.sum(axis=2), joint.sum(axis=1)

    def _sums(self, at: Floats) -> Floats:
        """(people, 6, 6, 6): the likelihood summed over the grid, for each of `_cells` an axis."""
        points, thresholds, lapses = self._all_cells(at)
        people, n_points, n_thresholds, n_lapses = self._likelihoods.shape
        over_points = points.astype(np.float32) @ self._likelihoods.reshape(people, n_points, -1)
        over_lapses = over_points.reshape(people, -1, n_lapses) @ lapses.mT
        return np.asarray(thresholds[:, None] @ over_lapses.reshape(people, 6, n_thresholds, 6))

    def _slope(self, at: Floats) -> _Slope:
        sums = self._sums(at)
        marginal = sums[:, _CHANCE, _CHANCE, _CHANCE]

        def derivative(*terms: tuple[int, int]) -> Floats:
            """Of each person's likelihood, over it. A term is an axis, and which of its cells."""
            chosen = dict(terms)
            point, threshold, lapse = (chosen.get(axis, _CHANCE) for axis in range(len(AXES)))
            return np.asarray(sums[:, point, threshold, lapse] / marginal)

        # A person has a centre and a log scale on each axis, each linear in the parameters.
        own = [(axis, kind) for axis in range(len(AXES)) for kind in range(2)]
        columns = (self._regressors.matrix, self._regressors.members)
        scores = np.hstack([derivative((a, _FIRST[k]))[:, None] * columns[k] for a, k in own])
        blocks = []
        for a, k in own:
            row = []
            for b, m in own:
                terms = [(a, _SECOND[k][m])] if a == b else [(a, _FIRST[k]), (b, _FIRST[m])]
                row.append(columns[k].T @ (derivative(*terms)[:, None] * columns[m]))
            blocks.append(row)
        away = at - self.prior
        return _Slope(
            height=float(np.log(marginal).sum() - self.precision @ away**2 / 2),
            gradient=scores.sum(axis=0) - self.precision * away,
            curvature=scores.T @ scores - np.block(blocks) + np.diag(self.precision),
            scores=scores,
        )
