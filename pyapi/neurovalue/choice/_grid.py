"""The likelihood of a session's choices, over a grid of points, thresholds and lapse rates."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy import special

from neurovalue._results import Floats
from neurovalue.choice._probit import Z75

Singles = NDArray[np.float32]
_RATIO_STEP = 0.005
_MOST_RATIOS = 200
_SUREST = 1e-7
_FAINTEST = -40.0  # a log-likelihood below the best. Lower ones would be slow subnormal numbers


@dataclass(frozen=True)
class Axis:
    """The values tried for one parameter, and how people are expected to lie along it."""

    nodes: Floats
    least_scale: float
    """Of a group's logistic distribution. Much below the nodes' spacing, it would see steps."""
    usual_scale: float
    usual_centre: float
    leeway: float
    """The standard deviation of a weak prior on a group's centre, and on a covariate's slope."""

    @property
    def edges(self) -> Floats:
        """Between the nodes. The two outer cells have no end."""
        return np.asarray((self.nodes[1:] + self.nodes[:-1]) / 2)


def quantiles(nodes: Floats, weights: Floats) -> Floats:
    """The median, and then the ends of the central 95%, of weights that sum to 1."""
    edges = np.concatenate([nodes[:1], (nodes[1:] + nodes[:-1]) / 2, nodes[-1:]])
    return np.asarray(np.interp([0.5, 0.025, 0.975], np.append(0, weights.cumsum()), edges))


_BEYOND = 1.2 + 0.04 * np.cumsum(1.35 ** np.arange(1, 13))
POINT_AXIS = Axis(np.r_[-_BEYOND[::-1], np.linspace(-1.2, 1.2, 61), _BEYOND], 0.02, 0.18, 0, 3)
LOG_THRESHOLD_AXIS = Axis(np.linspace(np.log(0.015), np.log(10), 34), 0.08, 0.22, np.log(0.3), 3)
ROOT_LAPSE_AXIS = Axis(np.linspace(0, 0.8, 11), 0.025, 0.03, 0.1, 0.3)
"""A lapse rate's square root is measured about as well at any size. Below 0 it counts as 0."""
AXES = (POINT_AXIS, LOG_THRESHOLD_AXIS, ROOT_LAPSE_AXIS)


@dataclass(frozen=True)
class Tallies:
    """All that the model needs of each session."""

    ratio: Floats
    """(ratios,)."""
    trials: Floats
    yes: Floats
    """These two are (sessions, ratios), and count trade-offs and choices of the likelier."""
    controls: Floats
    errors: Floats
    """These two are (sessions,), and count control trials and wrong answers to them."""

    def take(self, sessions: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        counts = (self.trials, self.yes, self.controls, self.errors)
        return type(self)(self.ratio, *(each[sessions] for each in counts))


def rounded_ratios(ratio: Floats) -> Floats:
    """Fewer distinct EV-ratios, where nearly every trial has its own."""
    if len(np.unique(ratio)) <= _MOST_RATIOS:
        return ratio
    return np.asarray(np.round(ratio / _RATIO_STEP) * _RATIO_STEP)


def chances(ratio: Floats, points: Floats, thresholds: Floats, lapses: Floats) -> Floats:
    """Of choosing the likelier prospect: (ratios, points, thresholds, lapses)."""
    lead = np.subtract.outer(ratio, points)[..., None] / thresholds
    attentive = special.ndtr(Z75 * lead)[..., None]
    return np.asarray(lapses / 2 + (1 - lapses) * attentive).clip(_SUREST, 1 - _SUREST)


def likelihoods(tallies: Tallies) -> Singles:
    """(sessions, points, thresholds, lapses), as shares of each session's highest."""
    lapses = ROOT_LAPSE_AXIS.nodes**2
    shape = [len(axis.nodes) for axis in AXES]
    logs = np.zeros((len(tallies.yes), *shape), np.float32)
    flat = logs.reshape(len(logs), -1)
    for start in range(0, len(tallies.ratio), 32):  # in parts, to bound the memory
        part = slice(start, start + 32)
        table = chances(
            tallies.ratio[part], POINT_AXIS.nodes, np.exp(LOG_THRESHOLD_AXIS.nodes), lapses
        )
        both = np.concatenate([table, 1 - table]).astype(np.float32).reshape(-1, flat.shape[1])
        yes = tallies.yes[:, part]
        counts = np.column_stack([yes, tallies.trials[:, part] - yes])
        flat += counts.astype(np.float32) @ np.log(both)
    slip = (lapses / 2).clip(_SUREST)
    right = tallies.controls - tallies.errors
    of_controls = np.outer(tallies.errors, np.log(slip)) + np.outer(right, np.log1p(-slip))
    logs += of_controls[:, None, None, :].astype(np.float32)
    flat -= flat.max(axis=1, keepdims=True)
    np.maximum(logs, _FAINTEST, out=logs)
    return np.asarray(np.exp(logs, out=logs), np.float32)
