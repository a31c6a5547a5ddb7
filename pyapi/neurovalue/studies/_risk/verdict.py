"""The bias, the comparisons and the models, in plain words."""

import math
from collections.abc import Iterator, Sequence

from neurovalue._wording import fixed, limits, number, p_equals, people, percent
from neurovalue.choice._groups import Group, Split
from neurovalue.choice._prospect import RIVALS, THEORY, ProspectTheory
from neurovalue.choice._published import Published
from neurovalue.stats._pvalues import ALPHA
from neurovalue.stats._ranks import Ranked
from neurovalue.studies._risk.result import RiskVerdict, Subject

_HEADLINES = {
    "averse": "{} is risk-averse, and favours the likelier prospect.",
    "seeking": "{} is risk-seeking, and favours the larger prize.",
    "none": "{} shows no clear bias toward either prospect.",
    "untested": "{}'s bias could not be tested.",
}
_LEVELS = {"pooled": "pooled", "person": "by person", "shrunk": "by person with shrinkage"}


def verdict(
    subjects: Sequence[Subject],
    group: Group,
    cohorts: Split | None,
    versions: Split | None,
    published: Published,
    theory: ProspectTheory | None,
) -> RiskVerdict:
    if len(subjects) == 1:
        finding, explanation = _of_one(subjects[0])
        headline = _HEADLINES[finding].format("This person")
        headline += " But see the flags." if subjects[0].flags else ""
    else:
        finding, explanation = _of_group(group, bool(cohorts))
        headline = _HEADLINES[finding].format("The typical person")
    if cohorts:
        headline = _of_cohorts(cohorts, subjects) or headline
    return RiskVerdict(
        finding=finding,
        headline=headline,
        explanation=explanation,
        comparisons=(*_compared("Cohort", cohorts), *_compared("Version", versions)),
        published=_published(published),
        prospect=_prospect(theory),
    )


def _estimate(value: float, interval: tuple[float, float], pvalue: float = math.nan) -> str:
    said = "beyond measure" if math.isnan(value) else number(value)
    details = [] if all(map(math.isnan, interval)) else [f"95% interval {limits(interval)}"]
    details += [] if math.isnan(pvalue) else [p_equals(pvalue)]
    return f"{said} ({', '.join(details)})" if details else said


def _ranked(test: Ranked) -> str:
    return _estimate(test.estimate, test.interval, test.pvalue)


def _premium(premium: float) -> str:
    if math.isnan(premium):
        return ""
    return (
        f" There the riskier prospect has {percent(abs(premium))} "
        f"{'more' if premium >= 0 else 'less'} expected value than the likelier."
    )


def _of_one(s: Subject) -> tuple[str, str]:
    extrapolated = any(flag.startswith("Extrapolation") for flag in s.flags)
    premium = "" if extrapolated else _premium(s.risk_premium)
    return s.finding, (
        "The point of equivalence is "
        f"{_estimate(s.point_of_equivalence, s.point_of_equivalence_interval)}."
        f"{premium} The 75% threshold is "
        f"{_estimate(s.threshold, s.threshold_interval)}. Both are EV-ratios."
    )


def _of_group(group: Group, mixed: bool) -> tuple[str, str]:
    point = group.point_of_equivalence
    if not point.n:
        return "untested", "Nobody in the group has a usable curve. Each person's page says why."
    whom = people(group.people)
    if mixed:
        whom += " of all cohorts"
    said = (
        f"Among {whom}, the median point of equivalence "
        f"is {_ranked(point)}.{_premium(group.risk_premium)} The median 75% threshold is "
        f"{_ranked(group.threshold)}. Both are EV-ratios."
    )
    if math.isnan(point.pvalue):
        return "untested", f"{said} A test of the group needs six people with a usable curve."
    return "none" if point.pvalue > ALPHA else "averse" if point.above < 0.5 else "seeking", said


def _of_cohorts(cohorts: Split, subjects: Sequence[Subject]) -> str:
    tested = [c for c in cohorts.contrasts if not math.isnan(c.point_of_equivalence.pvalue)]
    said = list(_differences(cohorts))
    if tested and not said:
        names = ", ".join(c.group for c in tested)
        some = f"Cohort {names} does not clearly differ from cohort {tested[0].reference}."
        said = [
            "The cohorts do not clearly differ." if len(tested) == len(cohorts.contrasts) else some
        ]
    alone = [c.group for c in cohorts.contrasts if cohorts.groups[c.group].people == 1]
    for s in subjects:
        if s.included and s.cohort in alone:
            said.append(_HEADLINES[s.finding].format(f"Subject {s.subject} ({s.cohort})"))
    return " ".join(said)


def _differences(cohorts: Split) -> Iterator[str]:
    for c in cohorts.contrasts:
        point = c.point_of_equivalence
        ratio = c.threshold_ratio
        found = []
        if point.pvalue <= ALPHA:
            found.append(f"{'less' if point.above > 0.5 else 'more'} risk-averse")
        if c.sensitivity_pvalue <= ALPHA:
            found.append(f"{'less' if ratio.above > 0.5 else 'more'} sensitive to expected value")
        if found:
            yield f"Cohort {c.group} is {' and '.join(found)} than cohort {c.reference}."


def _compared(kind: str, split: Split | None) -> Iterator[str]:
    if not split:
        return
    named = {name: f"{name} ({people(group.people)})" for name, group in split.groups.items()}
    for c in split.contrasts:
        said = (
            f"{kind} {named[c.group]} against {named[c.reference]}: the difference in the point of "
            f"equivalence is {_ranked(c.point_of_equivalence)}, and the ratio of thresholds is "
            f"{_ranked(c.threshold_ratio)}."
        )
        if math.isnan(c.point_of_equivalence.pvalue):
            said += " These are too few people for a test."
        if c.threshold_ratio.pvalue <= ALPHA and not c.sensitivity_pvalue <= ALPHA:
            said += (
                " But a strong bias inflates the measured threshold, and at equal bias the "
                "thresholds do not clearly differ."
            )
        yield said


def _published(p: Published) -> str:
    if math.isnan(p.point_of_equivalence):
        return "As published, there is no rising line through the z-transformed frequencies."
    said = (
        f"As published, the {'group curve' if p.people > 1 else 'z-transformed line'} has its "
        f"point of equivalence at {number(p.point_of_equivalence)} and a threshold of "
        f"{number(p.threshold)}."
    )
    if math.isnan((bias := p.mean_point_of_equivalence).pvalue):
        return said
    return (
        f"{said} The mean of people's own points is "
        f"{_estimate(bias.mean, bias.interval, bias.pvalue)}, and of their thresholds "
        f"{_estimate(p.mean_threshold.mean, p.mean_threshold.interval)}."
    )


def _prospect(theory: ProspectTheory | None) -> str:
    if not theory:
        return "Prospect theory was not fitted, for want of usable trials."
    level = theory.held_out[-1].level
    scores = {score.model: score for score in theory.held_out if score.level == level}
    ours, plain, biased = (scores[name] for name in (THEORY, *RIVALS))
    said = (
        f"On held-out trials, prospect theory predicts {percent(ours.accuracy)} of choices, and "
        f"expected value {percent(plain.accuracy)}, or {percent(biased.accuracy)} with a constant "
        "bias."
    )
    if not plain.theory_advantage or math.isnan((gain := plain.theory_advantage).pvalue):
        return said
    return (
        f"{said} Fitted {_LEVELS[level]}, its log-likelihood less expected value's is "
        f"{fixed(gain.mean, 3)} a trial (95% interval {fixed(gain.interval[0], 3)} to "
        f"{fixed(gain.interval[1], 3)}, {p_equals(gain.pvalue)})."
    )
