"""A plan for a skill-and-luck study, in plain words."""

import math
from collections.abc import Mapping, Sequence

from neurovalue._results import Floats
from neurovalue._wording import number
from neurovalue.studies._power.result import PowerVerdict
from neurovalue.studies._social_power.result import SocialPowerSettings

_PAPER_PEOPLE = 36


def verdict(
    s: SocialPowerSettings,
    people: Sequence[int],
    power: Mapping[str, Floats],
    needed: Mapping[str, float],
) -> PowerVerdict:
    def size(outcome: str) -> str:
        n = needed[outcome]
        if math.isnan(n):
            return f"more than the {people[-1]:,} people tried"
        return f"{'at most' if n == people[0] else 'about'} {n:,.0f} people"

    nearest = min(range(len(people)), key=lambda k: abs(people[k] - _PAPER_PEOPLE))
    cautions = [
        "These are the people analysed. The paper analysed one of each triad, and the option "
        "--everyone takes all three."
    ]
    goal = f"{100 * s.target:g}% power"
    plan = f"analyse {size('both')}, on {s.trials} trials each"
    headline = f"To support both principles with {goal}, {plan}."
    if math.isnan(needed["both"]):
        headline = (
            f"No size tried, up to {people[-1]:,} people, supports both principles with {goal}."
        )
    if s.merit >= 0 or s.signalling <= 0:
        headline = "With these effects the two principles do not both hold, so no size can show it."
        cautions.append(
            "The principles predict a negative merit and a positive signalling. For an effect that "
            "is not so, the power is a rate of false findings."
        )
    return PowerVerdict(
        headline=headline,
        explanation=(
            f"Merit alone needs {size('merit')}, and signalling {size('signalling')}. With "
            f"{people[nearest]:,} people, {power['both'][nearest]:.0%} of studies support both. "
            f"This assumes a merit effect of {number(s.merit)} and a signalling effect of "
            f"{number(s.signalling)} a point, in log-odds."
        ),
        cautions=tuple(cautions),
    )
