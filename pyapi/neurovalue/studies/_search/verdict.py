"""The behaviour, and the two tests of a decoy effect, in plain words."""

import math

from neurovalue._wording import counted, number, p_equals, percent
from neurovalue.search._adjusted import Adjusted
from neurovalue.search._equation7 import DECOY, DecoyModels
from neurovalue.search._trials import SearchTrials
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._search.result import Searcher, SearchVerdict

_HEADLINES = {
    "helps": "The best offer is chosen more often when the worst offer is better.",
    "hurts": "The best offer is chosen less often when the worst offer is better.",
    "none": "There is no evidence that the worst offer changes the choice between the best two.",
    "untested": "A decoy effect could not be tested.",
}
_DIRECTIONS = {
    "helps": " That is the direction that a curved code predicts.",
    "hurts": " That is the direction of normalisation, and the opposite of a curved code's.",
}


def verdict(pooled: Searcher, decoy: DecoyModels, trials: SearchTrials) -> SearchVerdict:
    choice = decoy.chose_best.adjusted
    returning = decoy.returned.adjusted
    tenth = trials.usual_span / 10
    if choice.reason:
        finding = "untested"
        explanation = f"For choosing the best, {choice.reason}."
    else:
        finding = "none" if not choice.pvalue <= ALPHA else "helps" if choice.mean > 0 else "hurts"
        explanation = (
            f"Raising the worst offer by a tenth of the range of values ({number(tenth)}) changes "
            f"the chance of taking the best over the second by {_points(choice, tenth)}."
            + _DIRECTIONS.get(finding, "")
        )
    if not returning.reason:
        subject = "A worst offer that is better by a tenth of the range" if choice.reason else "It"
        explanation += f" {subject} changes the chance of a return by {_points(returning, tenth)}."
    return SearchVerdict(
        finding=finding,
        headline=_HEADLINES[finding] + (" But see the flags." if trials.outliers else ""),
        explanation=explanation,
        published=_published(decoy),
        behaviour=(
            f"In {counted(pooled.trials, 'trial')} of {counted(len(trials.sessions), 'session')}, "
            f"a trial had {number(pooled.mean_looks)} looks on average, "
            f"{percent(pooled.return_rate)} had a return, and {percent(pooled.chose_best_rate)} "
            "ended with the best offer seen."
        ),
    )


def _points(effect: Adjusted, step: float) -> str:
    mean, low, high = (number(round(100 * step * x, 2)) for x in (effect.mean, *effect.interval))
    return (
        f"{mean} percentage points (95% interval {low} to {high}, {p_equals(effect.pvalue)}, "
        f"across {counted(effect.n, effect.unit)})"
    )


def _published(decoy: DecoyModels) -> str:
    model = decoy.chose_best
    if math.isnan(model.pooled[DECOY]):
        return "Equation 7 could not be fitted to choosing the best."
    said = (
        "As published, Equation 7 gives the decoy a pooled coefficient of "
        f"{number(model.pooled[DECOY])} for choosing the best"
    )
    if model.pooled[DECOY] == 0:
        return "Equation 7 says nothing of the decoy, whose value never varies."
    if math.isnan((test := model.across_sessions[DECOY]).pvalue):
        return f"{said}. Too few sessions have a fit of it to test it across them."
    return (
        f"{said}, and a mean of {number(test.mean)} across {test.n} sessions "
        f"({p_equals(test.pvalue)}). That test is not calibrated: it finds effects in simulated "
        "choosers who ignore the decoy."
    )
