"""People's own estimates, summarised and compared by ranks.

A point of equivalence is a ratio. A few are wild or infinite, and they would rule a mean.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.choice._pairs import Mask, risk_premium
from neurovalue.stats._means import t_estimate
from neurovalue.stats._pvalues import holm
from neurovalue.stats._ranks import Ranked, finite, known, median_test, shift_test

POINT, THRESHOLD = range(2)
"""The columns of `scores`."""
_MAY_DIFFER = 0.1
_EXTREME = 1.3  # beyond it, points of equivalence are not told apart


@result
class Median(Ranked):
    quartiles: tuple[float, float] = (math.nan, math.nan)


@result
class Group:
    people: int
    point_of_equivalence: Median
    """Its p-value is the sign test of bias."""
    risk_premium: float
    """At the median."""
    threshold: Median


@result
class CohortContrast:
    """One group against the reference. With several, the p-values are adjusted by Holm's method."""

    group: str
    reference: str
    point_of_equivalence: Ranked
    """The typical difference between one person from each."""
    threshold_ratio: Ranked
    """Their typical ratio, tested against 1."""
    sensitivity_pvalue: float = math.nan
    """The verdict's. It is the ratio's, unless the biases may differ: then it must also hold at
    equal bias, because the thresholds of strongly biased people come out too large."""


@result
class Split:
    groups: Mapping[str, Group]
    """The reference is first."""
    contrasts: tuple[CohortContrast, ...]


def _median(numbers: Floats, *, tested: bool) -> Median:
    test = median_test(numbers)
    ordered = known(numbers)
    low, high = np.quantile(ordered, [0.25, 0.75]).tolist() if len(ordered) else [math.nan] * 2
    test = test if tested else replace(test, pvalue=math.nan, above=math.nan)
    return Median(**vars(test), quartiles=(finite(low), finite(high)))


def summarise(scores: Floats) -> Group:
    point = _median(scores[:, POINT], tested=True)
    return Group(
        people=len(scores),
        point_of_equivalence=point,
        risk_premium=risk_premium(point.estimate),
        threshold=_median(scores[:, THRESHOLD], tested=False),
    )


def compare(scores: Floats, groups: Mapping[str, Mask]) -> Split | None:
    """Each group against the first."""
    if not groups:
        return None
    reference, *others = groups
    with np.errstate(divide="ignore"):
        logs = np.log(scores[:, THRESHOLD])
    points, ratios = (
        [shift_test(numbers[groups[name]], numbers[groups[reference]]) for name in others]
        for numbers in (scores[:, POINT], logs)
    )
    pvalues = [
        _at_equal_bias(scores, groups[name], groups[reference], ratio)
        if point.pvalue <= _MAY_DIFFER
        else ratio.pvalue
        for name, point, ratio in zip(others, points, ratios, strict=True)
    ]
    guarded = holm(np.array(pvalues)).tolist()
    contrasts = (
        CohortContrast(
            group=name,
            reference=reference,
            point_of_equivalence=a,
            threshold_ratio=b,
            sensitivity_pvalue=p,
        )
        for name, a, b, p in zip(
            others, _adjusted(points), _adjusted([*map(_exp, ratios)]), guarded, strict=True
        )
    )
    return Split(
        groups={name: summarise(scores[members]) for name, members in groups.items()},
        contrasts=tuple(contrasts),
    )


def _at_equal_bias(scores: Floats, group: Mask, reference: Mask, plain: Ranked) -> float:
    """The larger of the plain p-value, and the group's in a regression of the thresholds' ranks on
    it and a parabola in the point of equivalence, with HC3 errors."""
    rows = (group | reference) & ~np.isnan(scores).any(axis=1)
    thresholds = scores[rows, THRESHOLD]
    point = scores[rows, POINT].clip(-_EXTREME, _EXTREME)
    ranks = sum(np.sort(thresholds).searchsorted(thresholds, side) for side in ("left", "right"))
    design = np.column_stack([group[rows], np.vander(point, 3)]).astype(np.float64)
    if math.isnan(plain.pvalue) or len(design) < 6:
        return math.nan
    inverse = np.linalg.pinv(design)
    coef = inverse @ ranks
    spare = (1 - np.einsum("ij,ji->i", design, inverse)).clip(1e-9)
    error = float(np.linalg.norm(inverse[0] * (ranks - design @ coef) / spare))
    adjusted = t_estimate(float(coef[0]), error, len(design), len(design) - 4).pvalue
    agrees = (coef[0] > 0) == (plain.above > 0.5) and not math.isnan(adjusted)
    return max(plain.pvalue, adjusted) if agrees else 1.0


def _exp(log: Ranked) -> Ranked:
    estimate, low, high = map(math.exp, (log.estimate, *log.interval))
    return replace(log, estimate=estimate, interval=(low, high))


def _adjusted(tests: list[Ranked]) -> list[Ranked]:
    pvalues = holm(np.array([test.pvalue for test in tests])).tolist()
    return [replace(test, pvalue=p) for test, p in zip(tests, pvalues, strict=True)]
