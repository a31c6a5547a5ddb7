"""A plan for a risky-choice study, in plain words."""

import math
from collections.abc import Mapping, Sequence

from neurovalue._results import Floats
from neurovalue._wording import number, percent
from neurovalue.choice._pairs import ev_ratio, trade_offs
from neurovalue.choice._recovery import ADAPTIVE
from neurovalue.studies._power.result import PowerVerdict
from neurovalue.studies._risk_power.result import RiskPowerSettings

_PAPER_BLOCKS = 5


def verdict(
    s: RiskPowerSettings,
    blocks: Sequence[int],
    trials: Sequence[int],
    needed: Mapping[str, Floats],
    most_people: int,
) -> PowerVerdict:
    k = min(range(len(blocks)), key=lambda k: abs(blocks[k] - _PAPER_BLOCKS))
    length = f"{trials[k]:,} trade-offs each"
    if s.adaptive:
        k = blocks.index(ADAPTIVE)
        length = f"an adaptive test of about {trials[k]:,} trade-offs"

    def size(test: str) -> str:
        n = needed[test][k]
        return f"over {most_people:,} people" if math.isnan(n) else f"about {n:,.0f} people"

    lapses = f" People answer {percent(s.lapse)} of trials at random." if s.lapse else ""
    cautions = ["Recruit more, for people who fail the control trials or do not finish."]
    ratio = ev_ratio(trade_offs(s.pairs))
    if not all(ratio.min() <= point <= ratio.max() for point in (s.bias, s.bias + s.shift)):
        cautions.append(
            "A cohort's typical point of equivalence lies outside the EV-ratios tested "
            f"({number(ratio.min())} to {number(ratio.max())}). Consider other --pairs."
        )
    return PowerVerdict(
        headline=(
            f"To find a shift in bias of {number(s.shift)} with {100 * s.target:g}% power, test "
            f"{size('shift')} in each cohort, on {length}."
        ),
        explanation=(
            f"Thresholds {number(s.factor)} times as large need {size('factor')} in each cohort, "
            f"and one group's bias of {number(s.bias)} needs {size('bias')}. This assumes that "
            f"points of equivalence have a standard deviation of {number(s.bias_sd)}, and that "
            f"thresholds have a median of {number(s.threshold)}, with a standard deviation of "
            f"{number(s.threshold_sd)} in their logarithm.{lapses}"
        ),
        cautions=tuple(cautions),
    )
