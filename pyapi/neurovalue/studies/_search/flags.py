"""All that qualifies the numbers of a `search` result, gathered in plain words."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from neurovalue._wording import counted, percent
from neurovalue.search._adjusted import LEAST_UNITS
from neurovalue.search._equation7 import DecoyModel, DecoyModels
from neurovalue.search._trials import SearchTrials
from neurovalue.studies._search.result import Menu, Searcher, SearchSettings

_WORST_MISFIT = 0.1
_MOST_EXHAUSTED = 0.25


def flags(
    trials: SearchTrials,
    pooled: Searcher,
    subjects: Mapping[str, Searcher],
    menus: Sequence[Menu],
    decoy: DecoyModels,
    settings: SearchSettings,
) -> tuple[str, ...]:
    found = [*filter(None, [trials.outliers]), *pooled.acceptance.flags]
    if settings.where:
        found.append(
            "--where keeps rows, not trials. If its column changes within a trial, some looks are "
            "gone, and so the returns and the offers seen are wrong."
        )
    if flagged := sum(bool(subject.acceptance.flags) for subject in subjects.values()):
        found.append(f"The acceptance curves of {counted(flagged, 'subject')} are flagged.")
    if pooled.geometric.misfit > _WORST_MISFIT:
        found.append(
            f"The number viewed is not geometric ({percent(pooled.geometric.misfit)} of trials are "
            "out of place), so its threshold does not describe this search."
        )
    exhausted = sum(menu.saw_all_rate * menu.trials for menu in menus) / pooled.trials
    if exhausted > _MOST_EXHAUSTED:
        found.append(
            f"The whole menu was seen in {percent(exhausted)} of trials. Both thresholds assume "
            "that it never runs out."
        )
    if later := len(set(trials.looks.trial[trials.looks.position > 0].tolist())):
        found.append(
            f"{counted(later, 'trial')} went on after the accepted look. Those looks count."
        )
    if not decoy.eligible:
        return (*found, "No trial has three offers seen, so there is no decoy to analyse.")
    if decoy.tied:
        found.append(
            f"In {decoy.tied:,} of the {counted(decoy.eligible, 'trial')} with three or more "
            "offers, the best or the second value is tied. Equation 7 keeps them, and ties can "
            "mimic a decoy effect there. The calibrated test leaves them out."
        )
    for name, model in (("Choosing the best", decoy.chose_best), ("Returning", decoy.returned)):
        found += [f"{name}: {flag}." for flag in _model_flags(model)]
    unit = decoy.chose_best.adjusted.unit or decoy.returned.adjusted.unit
    if unit == "trial":
        found.append(
            f"With fewer than {LEAST_UNITS} sessions, the calibrated test takes trials as "
            "independent, and speaks of these sessions only."
        )
    elif unit == "session" and trials.subjects:
        found.append(
            f"With fewer than {LEAST_UNITS} subjects, the tests are across sessions, and speak of "
            "these subjects only."
        )
    return tuple(found)


def _model_flags(model: DecoyModel) -> Iterator[str]:
    if model.adjusted.reason:
        yield f"no calibrated test, as {model.adjusted.reason}"
    yield from (f"the pooled fit is flagged ({flag})" for flag in model.flags)
    for flag, n in Counter(flag for fit in model.sessions for flag in fit.flags).items():
        left_out = (
            ", and left out of Equation 7's tests" if flag.startswith(("thin", "no fit")) else ""
        )
        yield f"{n:,} of {counted(len(model.sessions), 'session')} flagged{left_out} ({flag})"
