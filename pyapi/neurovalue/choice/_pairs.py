"""Pairs of prospects as rows (p1, m1, p2, m2): their order, their kind and their EV-ratio."""

import math

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats

Mask = NDArray[np.bool_]


def better(pairs: Floats) -> Floats:
    """1 where the first prospect is plainly better, -1 for the second, and 0 if they are the same.

    It is NaN in a trade-off, where one is likelier and the other pays more.
    """
    p1, m1, p2, m2 = pairs.T
    plain = (np.sign(p1 - p2) * np.sign(m1 - m2) >= 0) | (pairs == 0).any(axis=1)
    return np.where(plain, np.sign(p1 * m1 - p2 * m2), np.nan)


def swapped(pairs: Floats, where: Mask) -> Floats:
    return np.where(where[:, None], pairs[:, [2, 3, 0, 1]], pairs)


def likelier_first(pairs: Floats) -> Floats:
    return swapped(pairs, pairs[:, 0] < pairs[:, 2])


def trade_offs(pairs: Floats) -> Floats:
    """Those that are not controls, with the likelier prospect first."""
    return likelier_first(pairs[np.isnan(better(pairs))])


def ev_ratio(pairs: Floats) -> Floats:
    """The first expected value less the second, over their mean. Equal ratios are made exact."""
    first = pairs[:, 0] * pairs[:, 1]
    second = pairs[:, 2] * pairs[:, 3]
    return np.round(2 * (first - second) / (first + second), 12) + 0.0


def risk_premium(point: float) -> float:
    """How much more the riskier prospect must be worth, as a share, at that EV-ratio."""
    return (2 - point) / (2 + point) - 1 if abs(point) < 2 else math.nan
