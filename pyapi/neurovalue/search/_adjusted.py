"""The calibrated test of a decoy effect in behaviour. See docs/methods.md.

The worst offer cannot exceed the second, and falls as more offers are seen. So both it and the
outcome are first freed of the best value, the second, the number of offers and the session. The
slope of one residual on the other is unbiased if either of those two fits is right.
"""

import math

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.search._trials import Mask, SearchTrials
from neurovalue.stats._means import Estimate, group_means, t_estimate
from neurovalue.tables._codes import Codes

LEAST_TRIALS = 100
LEAST_EVENTS = 10
LEAST_UNITS = 8
_LARGEST_SIZE = 8


@result
class Adjusted(Estimate):
    """The change in the outcome's probability for each unit of the worst offer's value."""

    unit: str = ""
    """What `n` counts, and the standard error takes as independent: subject, session or trial."""
    trials: int = 0
    reason: str | None = None
    """Why the test was not made, if it was not."""


def _ranks(x: Floats) -> Floats:
    """From -1 to 1, with equal numbers alike."""
    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    return np.asarray((2 * np.cumsum(counts) - counts)[level] / len(x) - 1, np.float64)


def _confounds(trials: SearchTrials, used: Mask) -> Floats:
    low, high = trials.value_range
    best, second = (2 * (x[used] - low) / (high - low) - 1 for x in (trials.best, trials.second))
    size = np.minimum(trials.n_offers[used], _LARGEST_SIZE)
    gap = _ranks(np.round(best - second, 9))
    columns = [best**i * second**k for i in range(4) for k in range(4 - i) if i + k]
    columns += [gap, gap**2, gap**3]
    columns += [(size == n) * second**k for n in np.unique(size)[1:] for k in range(3)]
    return np.column_stack(columns)


def _units(trials: SearchTrials, used: Mask) -> tuple[str, Codes]:
    for name, codes in (("subject", trials.subject), ("session", trials.session)):
        found, unit = np.unique(codes[used], return_inverse=True)
        if len(found) >= LEAST_UNITS:
            return name, unit
    return "trial", np.arange(used.sum())


def adjusted_effect(trials: SearchTrials, outcome: Mask) -> Adjusted:
    used = trials.untied & (trials.chosen >= trials.second)
    n = int(used.sum())
    session = trials.session[used]
    y = outcome[used]
    if n < LEAST_TRIALS:
        reason = (
            f"it needs {LEAST_TRIALS} trials with 3 or more offers, no tie for best or second, and "
            f"one of those two chosen, and there are {n}"
        )
        return Adjusted(trials=n, reason=reason)
    if min(y.sum(), n - y.sum()) < LEAST_EVENTS:
        reason = f"it needs {LEAST_EVENTS} trials of each outcome, not {y.sum()} and {n - y.sum()}"
        return Adjusted(trials=n, reason=reason)
    columns = np.column_stack([trials.worst[used], y, _confounds(trials, used)])
    columns -= np.transpose([group_means(c, session) for c in columns.T])[session]
    weights, _, rank, _ = np.linalg.lstsq(columns[:, 2:], columns[:, :2], 1e-9)
    worst, y = (columns[:, :2] - columns[:, 2:] @ weights).T
    free = n - rank - len(np.unique(session)) - 1
    name, unit = _units(trials, used)
    spread = np.bincount(unit, worst * worst)
    product = np.bincount(unit, worst * y)
    if free < n / 4:
        return Adjusted(trials=n, reason="the sessions have too few usable trials each")
    if math.sqrt(spread.sum() / n) < 1e-6 * trials.usual_span:
        reason = "the worst offer does not vary apart from the other offers and the session"
        return Adjusted(trials=n, reason=reason)
    if (df := spread.sum() ** 2 / (spread @ spread) - 1) < 1:
        return Adjusted(trials=n, reason=f"nearly all that is known comes from one {name}")
    slope = float(product.sum() / spread.sum())
    shifts = (product - slope * spread) / (spread.sum() - spread)  # from leaving out each unit
    fitted = n / free if name == "trial" else (free + rank) / free
    variance = shifts @ shifts * (1 - 1 / len(shifts)) * fitted
    return Adjusted(
        **vars(t_estimate(slope, math.sqrt(variance), len(shifts), df)), unit=name, trials=n
    )
