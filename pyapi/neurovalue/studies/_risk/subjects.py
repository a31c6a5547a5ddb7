"""Each person's fits and flags, and their place among the others."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from neurovalue._results import Floats
from neurovalue._wording import counted, kind_of
from neurovalue.choice._pairs import Mask
from neurovalue.choice._probit import CLEARLY_FALLS, Lapse, ProbitFit, fit_person
from neurovalue.choice._prospect import ProspectTheory, with_flags
from neurovalue.choice._published import MEASURES, Frequencies, own_lines
from neurovalue.choice._trials import ChoiceTrials, Controls
from neurovalue.choice._value_estimates import ProspectFit
from neurovalue.resampling import Resampler
from neurovalue.studies._risk.people import People
from neurovalue.studies._risk.result import Standing, Subject
from neurovalue.tables import Table

LEAST_TRIALS = 10
_FEW_TRIALS = 40
_OF_THE_CHOICES = (
    "Failed controls",
    "Reversed slope",
    "Few trials",
    "Too few trials",
    "Unanswered",
    "Anticipations",
)
"""The kinds of flag that do not depend on a model."""


def rankable(scores: Floats, trade_offs: Floats) -> Floats:
    """A short run gives too small a threshold, so it is not ranked among longer ones."""
    ranked = np.where(trade_offs[:, None] < LEAST_TRIALS, np.nan, scores)
    ranked[trade_offs < np.quantile(trade_offs, 0.75) / 2, 1] = np.nan
    return ranked


def unanswered(read: Table) -> dict[str, tuple[str]]:
    """A flag for each subject who left over a tenth of their trials without a choice."""
    who = read.labels["subject"]
    blank = read.missing("choice")
    rows, blanks = (np.bincount(who.codes + 1, w, len(who.names) + 1)[1:] for w in (None, blank))
    return {
        name: (f"Unanswered: {counted(int(n), 'trial')} of {total:,} had no choice.",)
        for name, n, total in zip(who.names, blanks.tolist(), rows.tolist(), strict=True)
        if n > total / 10
    }


def is_reversed(flags: Sequence[str]) -> bool:
    return any(kind_of(flag) == "Reversed slope" for flag in flags)


def is_clearly_reversed(flags: Sequence[str]) -> bool:
    """A curve may also fall by chance, in someone who hardly heeds the EV-ratio."""
    return any(is_reversed([flag]) and CLEARLY_FALLS in flag for flag in flags)


def with_peoples_flags(
    theory: ProspectTheory, flags: Mapping[str, Sequence[str]]
) -> ProspectTheory:
    """What is wrong with a person's choices is wrong with every fit to them."""

    def flagged(fits: Mapping[str, ProspectFit]) -> dict[str, ProspectFit]:
        return {
            name: with_flags(
                fit, [flag for flag in flags[name] if kind_of(flag) in _OF_THE_CHOICES]
            )
            for name, fit in fits.items()
        }

    return replace(theory, subjects=flagged(theory.subjects), shrunk=flagged(theory.shrunk))


def describe_subjects(
    trials: ChoiceTrials,
    people: People,
    frequencies: Frequencies,
    ranked: Floats,
    lapse: Lapse,
    resampler: Resampler,
    n_resamples: int,
) -> tuple[Subject, ...]:
    """A person's draws are keyed by their name, so their fit does not depend on the others."""
    included = people.included
    cohorts = people.cohorts
    lines = own_lines(frequencies)
    subjects = []
    for k, name in enumerate(resampler.each(trials.subjects, "people")):
        rows = trials.subject == k
        controls = trials.controls[k]
        cohort = people.cohort_of(k)
        own = replace(resampler, progress=None).within(name)
        fit = fit_person(trials.ratio[rows], trials.likelier[rows], lapse, own, n_resamples)
        flags = [*control_flags(controls, bool(included[k])), *fit.flags]
        if 1 < fit.trials < _FEW_TRIALS and not np.isnan(fit.deviance):
            flags.append(f"Few trials: with {fit.trials} trade-offs, the intervals are rough.")
        groups: dict[str | None, Mask] = {} if cohorts else {None: included}
        groups |= {c: cohorts[c] for c in cohorts if c in (next(iter(cohorts)), cohort)}
        subjects.append(
            Subject(
                **vars(replace(fit, flags=tuple(flags), distribution=np.empty((0, 2)))),
                subject=name,
                cohort=cohort,
                version=people.version_of(k),
                finding=_finding(fit, controls),
                included=bool(included[k]),
                controls=controls,
                frequency=frequencies.shares[k],
                published=lines[k],
                standings=tuple(_standings(ranked, k, fit, groups)),
            )
        )
    return tuple(subjects)


def _finding(fit: ProbitFit, controls: Controls) -> str:
    low, high = fit.point_of_equivalence_interval
    is_unsound = controls.passed is False or fit.trials < LEAST_TRIALS or is_reversed(fit.flags)
    if is_unsound or (np.isnan(low) and np.isnan(high)):
        return "untested"
    return "averse" if high < 0 else "seeking" if low > 0 else "none"


def control_flags(controls: Controls, included: bool) -> Iterator[str]:
    score = f"{controls.correct} of {counted(controls.trials, 'control trial')}"
    if controls.passed is False:
        yield (
            f"Failed controls: the plainly better prospect was chosen in {score}, which is not "
            "clearly more than by guessing. The estimates may not reflect a wish to win"
            + ("." if included else ", and they are left out of the group.")
        )
    elif controls.passed is None and controls.trials:
        yield f"Few controls: {score} were right, which is too few to pass or fail."


def _standings(
    ranked: Floats, person: int, fit: ProbitFit, groups: Mapping[str | None, Mask]
) -> Iterator[Standing]:
    """A threshold without an upper limit places nobody."""
    measures = MEASURES[: 1 if np.isnan(fit.threshold_interval[1]) else 2]
    for cohort, members in groups.items():
        for measure, numbers in zip(measures, ranked.T, strict=False):
            others = numbers[members & (np.arange(len(numbers)) != person) & ~np.isnan(numbers)]
            if len(others) and not np.isnan(own := numbers[person]):
                higher = float(np.mean(others > own) + np.mean(others == own) / 2)
                yield Standing(cohort=cohort, measure=measure, others=len(others), higher=higher)
