"""Each person's fits and flags, and their place among the others."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from neurovalue._results import Floats
from neurovalue._wording import counted
from neurovalue.choice._pairs import Mask
from neurovalue.choice._probit import Lapse, ProbitFit, fit_person
from neurovalue.choice._published import MEASURES, Frequencies, own_lines
from neurovalue.choice._trials import ChoiceTrials, Controls
from neurovalue.resampling import Resampler
from neurovalue.studies._risk.result import Standing, Subject
from neurovalue.tables import Labels, Table

_LEAST_TRIALS = 10
_FEW_TRIALS = 40


def rankable(scores: Floats, trade_offs: Floats) -> Floats:
    """A short run gives too small a threshold, so it is not ranked among longer ones."""
    ranked = np.where(trade_offs[:, None] < _LEAST_TRIALS, np.nan, scores)
    ranked[trade_offs < np.quantile(trade_offs, 0.75) / 2, 1] = np.nan
    return ranked


def note_unanswered(subjects: tuple[Subject, ...], read: Table) -> tuple[Subject, ...]:
    """Flag those who left over a tenth of their trials without a choice."""
    who = read.labels["subject"]
    blank = read.missing("choice")
    rows, blanks = (np.bincount(who.codes + 1, w, len(who.names) + 1)[1:] for w in (None, blank))
    told = {
        name: f"Unanswered: {counted(int(n), 'trial')} of {total:,} had no choice."
        for name, n, total in zip(who.names, blanks.tolist(), rows.tolist(), strict=True)
        if n > total / 10
    }
    return tuple(
        replace(s, flags=(*s.flags, told[s.subject])) if s.subject in told else s for s in subjects
    )


def describe_subjects(
    trials: ChoiceTrials,
    frequencies: Frequencies,
    ranked: Floats,
    included: Mask,
    cohorts: Mapping[str, Mask],
    lapse: Lapse,
    resampler: Resampler,
    n_resamples: int,
) -> tuple[Subject, ...]:
    """A person's draws are keyed by their name, so their fit does not depend on the others."""
    lines = own_lines(frequencies)
    subjects = []
    for k, name in enumerate(resampler.each(trials.subjects, "people")):
        rows = trials.subject == k
        controls = trials.controls[k]
        cohort = _label(trials.cohort, k)
        own = replace(resampler, progress=None).within(name)
        fit = fit_person(trials.ratio[rows], trials.likelier[rows], lapse, own, n_resamples)
        flags = [*_control_flags(controls, bool(included[k])), *fit.flags]
        if 1 < fit.trials < _FEW_TRIALS and not np.isnan(fit.deviance):
            flags.append(f"Few trials: with {fit.trials} trade-offs, the intervals are rough.")
        groups: dict[str | None, Mask] = {} if cohorts else {None: included}
        groups |= {c: cohorts[c] for c in cohorts if c in (next(iter(cohorts)), cohort)}
        subjects.append(
            Subject(
                **vars(replace(fit, flags=tuple(flags), distribution=np.empty((0, 2)))),
                subject=name,
                cohort=cohort,
                version=_label(trials.version, k),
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
    if controls.passed is False or fit.trials < _LEAST_TRIALS or (np.isnan(low) and np.isnan(high)):
        return "untested"
    return "averse" if high < 0 else "seeking" if low > 0 else "none"


def _label(labels: Labels, person: int) -> str | None:
    return labels.names[labels.codes[person]] if labels.codes[person] >= 0 else None


def _control_flags(controls: Controls, included: bool) -> Iterator[str]:
    score = f"{controls.correct} of {counted(controls.trials, 'control trial')}"
    if controls.passed is False:
        yield (
            f"Failed controls: the plainly better prospect was chosen in {score}, which is not "
            "clearly more than by guessing. The estimates may not reflect a wish to win"
            + ("." if included else ", and this person is left out of the group.")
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
