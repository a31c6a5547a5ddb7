"""Values that are probably slips, or codes for missing."""

from typing import NamedTuple

import numpy as np

from neurovalue._results import Floats
from neurovalue._wording import counted

_OUTLYING_SHARE = 0.02
_OUTLYING_GAP = 0.75  # times the range of the other values


class UsualRange(NamedTuple):
    low: float
    high: float
    caution: str | None
    """If any value lies outside."""


def outlying_values(value: Floats) -> tuple[float, str | None]:
    """The span of the usual values, and a caution if there are others."""
    usual = usual_range(value)
    return usual.high - usual.low, usual.caution


def usual_range(value: Floats) -> UsualRange:
    """Without a few values beyond a gap that is about as wide as all the others' range."""
    ordered = np.sort(value)
    ends = []
    caution = None
    few = int(_OUTLYING_SHARE * len(ordered))
    core = ordered[len(ordered) - 1 - few] - ordered[few]
    above = ordered[len(ordered) - 1 - few :]
    below = ordered[few::-1]
    for tail, other_end in ((above, ordered[few]), (below, above[0])):
        wide = np.abs(np.diff(tail)) > _OUTLYING_GAP * np.abs(tail[:-1] - other_end)
        gap = int(wide.argmax()) if core and wide.any() else few
        ends.append(float(tail[gap]))
        if gap < few and not caution:
            caution = (
                f"Values as far out as {tail[-1]:g} occur in {counted(few - gap, 'row')}, "
                f"while the others stop at {tail[gap]:g}. Those rows dominate the fits. "
                "Check for a typing error, or a code for missing."
            )
    high, low = ends
    return UsualRange(low, high, caution)
