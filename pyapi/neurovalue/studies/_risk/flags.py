"""All that qualifies the group's numbers in a `risk` result, gathered in plain words."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

from neurovalue._wording import number, people
from neurovalue.choice._groups import Group, Split
from neurovalue.choice._prospect import ProspectTheory
from neurovalue.choice._published import Published
from neurovalue.choice._reliability import Reliability
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._risk.result import Conditions, Subject

_LEAST_RELIABILITY = 0.7
_MOST_IMBALANCE = 0.25
_BACKWARD = 0.999  # a p-value of the controls that is far below guessing
_MOST_STEPS = 0.25
_MOST_NAMES = 10


def flags(
    subjects: Sequence[Subject],
    conditions: Conditions,
    group: Group,
    cohorts: Split | None,
    published: Published,
    reliability: Reliability | None,
    theory: ProspectTheory | None,
) -> tuple[str, ...]:
    included = [s for s in subjects if s.included]
    found = list(subjects[0].flags if len(subjects) == 1 else _of_people(subjects))
    backward = sum(s.controls.passed is False and s.controls.pvalue > _BACKWARD for s in subjects)
    if 2 * backward > len(subjects):
        found.append(
            "The plainly worse prospect was chosen in most control trials. The choice labels may "
            "be the wrong way round: see --choice-labels."
        )
    if not any(s.controls.trials for s in subjects):
        found.append("There are no control trials, so nothing shows that the task was understood.")
    elif untested := [s for s in included if not s.controls.trials]:
        found.append(f"No control trials, but in the group: {_names(untested)}.")
    if conditions.binned:
        found.append(
            "The pairs are too many to have a frequency each, so the published analysis and the "
            f"figures use {len(conditions.ev_ratio)} bins of EV-ratio. Other fits use each trial."
        )
    if len(included) > 1:
        found += _of_group(included, conditions, group, published)
    if 0 < len(unlabelled := [s for s in included if s.cohort is None]) < len(included):
        found.append(
            f"Without a cohort, and so not in their comparison: {_names(unlabelled)}. A cell that "
            "says None or NA counts as empty, so give such a cohort another name."
        )
    if cohorts:
        found += _of_cohorts(included, cohorts)
    for name in ("point_of_equivalence", "threshold") if reliability else ():
        if (half := getattr(reliability, name)).reliability < _LEAST_RELIABILITY:
            found.append(
                f"The split-half reliability of the {name.replace('_', ' ')} is only "
                f"{half.reliability:.2f}, so it places one person among the others poorly."
            )
    if theory:
        found += [f"Prospect theory. {flag}" for flag in theory.pooled.flags]
    return tuple(found)


def _names(subjects: Sequence[Subject]) -> str:
    names = ", ".join(s.subject for s in subjects[:_MOST_NAMES])
    if len(subjects) > _MOST_NAMES:
        names += f" and {len(subjects) - _MOST_NAMES:,} more"
    return names


def _of_people(subjects: Sequence[Subject]) -> Iterator[str]:
    failed = [s for s in subjects if s.controls.passed is False]
    if out := [s for s in failed if not s.included]:
        yield f"Left out of the group for failing the control trials: {_names(out)}."
    if kept := [s for s in failed if s.included]:
        yield f"Kept in the group despite failing the control trials: {_names(kept)}."
    if empty := [s for s in subjects if not s.trials]:
        yield f"Left out of the group for having no usable trade-off: {_names(empty)}."
    kinds = Counter(flag.split(":")[0].lower() for s in subjects for flag in s.flags)
    if kinds:
        listed = ", ".join(f"{kind} ({n:,})" for kind, n in kinds.most_common())
        flagged = sum(bool(s.flags) for s in subjects)
        yield f"{flagged:,} of {people(len(subjects))} flagged: {listed}. Their pages say why."


def _of_group(
    included: Sequence[Subject], conditions: Conditions, group: Group, published: Published
) -> Iterator[str]:
    if unranked := group.people - group.point_of_equivalence.n:
        yield f"The tests of bias lack {people(unranked)}, with no rising curve or too few trials."
    if unranked := group.people - group.threshold.n:
        yield (
            f"The tests of thresholds lack {people(unranked)}, whose run was much shorter than the "
            "others', or who nearly always chose one kind of prospect."
        )
    steps = sum(flag.startswith("Separation") for s in included for flag in s.flags)
    if steps > _MOST_STEPS * len(included):
        yield (
            f"The choices of {people(steps)} switch in one step. The pairs are too far apart to "
            "measure them, so the group's intervals are narrower than they should be."
        )
    low, high = conditions.ev_ratio[[0, -1]].tolist()
    if math.isnan(point := group.point_of_equivalence.estimate) or not low <= point <= high:
        yield "The typical point of equivalence is not within the EV-ratios tested."
    points = [s.published.point_of_equivalence for s in included]
    if lacking := sum(map(math.isnan, points)):
        yield f"The published means lack {people(lacking)}, whose z-transformed line does not rise."
    if wild := [point for point in points if abs(point) > 2]:
        yield (
            f"In the published means, the point of equivalence of {people(len(wild))} is beyond "
            f"any possible EV-ratio (as far as {number(max(wild, key=abs))}). Prefer the medians."
        )
    if not published.anova:
        yield "There is no ANOVA: too few people saw every pair."
    elif lacking := len(included) - published.anova.n:
        yield f"The ANOVA lacks {people(lacking)}, for a pair not seen or a version not given."


def _of_cohorts(included: Sequence[Subject], cohorts: Split) -> Iterator[str]:
    versions = {
        name: Counter(s.version for s in included if s.cohort == name) for name in cohorts.groups
    }
    for contrast in cohorts.contrasts:
        a = versions[contrast.group]
        b = versions[contrast.reference]
        names = f"{contrast.group} and {contrast.reference}"
        if max(abs(a[v] / a.total() - b[v] / b.total()) for v in a | b) > _MOST_IMBALANCE:
            yield (
                f"The cohorts {names} saw the versions in different shares, so a difference "
                "between them may be the display's. Compare them in one version, with --where."
            )
        pvalues = contrast.point_of_equivalence.pvalue, contrast.sensitivity_pvalue
        if ALPHA / 2 < min(pvalues) <= ALPHA and not all(p <= ALPHA for p in pvalues):
            yield (
                f"The difference between the cohorts {names} would not survive a correction for "
                "testing both bias and threshold."
            )
