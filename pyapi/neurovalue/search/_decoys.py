"""The pairs, contexts and confounds of the test of a decoy effect."""

import numpy as np

from neurovalue._results import Floats
from neurovalue.search._chooser import Chooser
from neurovalue.search._duels import Duels
from neurovalue.search._offers import Offers
from neurovalue.search._trials import ranking
from neurovalue.tables._codes import Codes, combine

_LARGEST_SIZE = 8


def decoy_duels(offers: Offers, value: Floats, chooser: Chooser | None) -> Duels | None:
    """The best offer against the second, by the worst. None if no trial has all three, untied.

    With a `chooser`, `value` is its held-out subjective value.
    """
    ranked = ranking(offers.trial, value, offers.available)
    trial = np.flatnonzero(ranked.untied)
    if not len(trial):
        return None
    first = ranked.best_offer[trial]
    other = ranked.second_offer[trial]
    scaled = 2 * (value - value.min()) / np.ptp(value) - 1
    confounds = _confounds(scaled[first], scaled[other], offers.sizes[trial])
    stratum = offers.session[trial]
    expected = np.zeros(len(trial))
    identity = np.unique(value, return_inverse=True)[1]
    if chooser:
        is_plain = chooser.dominates(first, other)
        confounds = np.column_stack([confounds, chooser.doubts(first, other), is_plain])
        stratum = combine(stratum, offers.half[trial])  # each half has values of its own
        expected = chooser.chance(first, other)
        identity = chooser.attributes.identity()
    return Duels(
        trial=trial,
        first=first,
        other=other,
        context=ranked.worst[trial] - value.min(),
        confounds=confounds,
        stratum=stratum,
        expected=expected,
        identity=identity,
    )


def _ranks(x: Floats) -> Floats:
    """From -1 to 1, with equal numbers alike."""
    _, level, counts = np.unique(x, return_inverse=True, return_counts=True)
    return np.asarray((2 * np.cumsum(counts) - counts)[level] / len(x) - 1, np.float64)


def _confounds(best: Floats, second: Floats, n_offers: Codes) -> Floats:
    """The worst offer cannot exceed the second, and falls as more offers are seen."""
    size = np.minimum(n_offers, _LARGEST_SIZE)
    gap = _ranks(np.round(best - second, 9))
    columns = [best**i * second**k for i in range(4) for k in range(4 - i) if i + k]
    columns += [gap, gap**2, gap**3]
    columns += [(size == n) * second**k for n in np.unique(size)[1:] for k in range(3)]
    return np.column_stack(columns)
