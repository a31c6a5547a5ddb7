"""The regression behind every test of a context effect. See docs/methods.md.

Between two offers, a chooser who obeys Luce's rule is unmoved by any third. But in real designs the
third goes with all that makes the two hard to choose between. So both it and the outcome are first
freed of those confounds. The slope of one residual on the other is unbiased if either fit is right.
"""

from dataclasses import dataclass

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.search._clusters import Clusters
from neurovalue.search._duels import Duels, Freeing
from neurovalue.search._offers import Offers
from neurovalue.search._trials import Mask
from neurovalue.stats._means import Estimate, t_estimate
from neurovalue.tables._codes import distinct

LEAST_TRIALS = 100
LEAST_EVENTS = 10


@result
class Adjusted(Estimate):
    """The change in the outcome's probability for each unit of the context."""

    unit: str = ""
    """What `n` counts, and the standard error takes as independent: subject, session or trial."""
    trials: int = 0
    reason: str | None = None
    """Why the test was not made, if it was not."""


@dataclass(frozen=True)
class Regression:
    """A test that could be made. The residuals are 0 in the rows that do not count."""

    duels: Duels
    used: Mask
    context: Floats
    outcome: Floats
    freeing: Freeing
    clusters: Clusters

    @property
    def estimate(self) -> Adjusted:
        found = self.clusters.slope(self.context, self.outcome)
        units = distinct(self.clusters.unit[self.used])
        return Adjusted(
            **vars(t_estimate(found.slope, found.standard_error, units, found.df)),
            unit=self.clusters.name,
            trials=distinct(self.duels.trial[self.used]),
        )


def regress(offers: Offers, duels: Duels, outcome: Mask, least_left: float) -> Regression | str:
    """The test, or why there is none.

    `least_left` is the share of the context's variance that the confounds must leave.
    """
    used = duels.decided(offers)
    n = int(used.sum())
    events = int(outcome[used].sum())
    if min(events, n - events) < LEAST_EVENTS:
        return f"it needs {LEAST_EVENTS} trials of each outcome, not {events} and {n - events}"
    columns = np.column_stack([duels.context, outcome - duels.expected])
    freeing = duels.freeing(used.astype(np.float64))
    context, surprise = freeing(columns).T * used
    strata = 0 if duels.stratum is None else distinct(duels.stratum[used])
    if (free := n - freeing.basis.shape[1] - strata - 1) < n / 4:
        return "the sessions have too few usable trials each"
    if context @ context <= least_left * (duels.context[used] @ duels.context[used]):
        return "the third offer does not vary apart from the other two and the session"
    clusters = Clusters.of(offers, duels, freeing, context, free)
    if clusters.df < 1:
        return f"nearly all that is known comes from one {clusters.name}"
    return Regression(duels, used, context, surprise, freeing, clusters)
