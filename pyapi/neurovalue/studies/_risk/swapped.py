"""Signs that the two choice labels stand for the opposite prospects."""

from collections.abc import Sequence

from scipy import special

from neurovalue._wording import kind_of, people
from neurovalue.studies._risk.findings import Findings
from neurovalue.studies._risk.result import LossSubject, OwnVisit, Subject
from neurovalue.studies._risk.subjects import is_clearly_reversed, is_reversed

_BACKWARD = 0.999  # a p-value of the controls that is far below guessing
_BY_CHANCE = 0.025
_LEAST_IN_A_PART = 3
_REMEDY = "Check which prospect each label stands for, and give them in order with --choice-labels."
_Person = Subject | LossSubject | OwnVisit


def swapped_labels(found: Findings) -> str | None:
    """Why it seems so, for everyone, or for one cohort or visit, whose files may differ."""
    everyone = found.everyone
    parts: dict[str, Sequence[_Person]] = {"": everyone}
    for cohort in dict.fromkeys(s.cohort for s in everyone if s.cohort):
        parts[f" of cohort {cohort}"] = [s for s in everyone if s.cohort == cohort]
    if visits := found.compared.visits:
        for visit in visits.names:
            parts[f" at visit {visit}"] = [s for s in visits.subjects if s.visit == visit]
    for whose, members in parts.items():
        if whose and len(members) < _LEAST_IN_A_PART:
            continue
        backward = sum(map(_errs_on_purpose, members))
        if 2 * backward > len(members):
            return (
                f"The plainly worse prospect was chosen in most control trials, by {backward:,} of "
                f"{people(len(members))}{whose}. {_REMEDY}"
            )
        if _mostly_fall(members) and not any(map(_has_controls, members)):
            falling = sum(is_reversed(s.flags) for s in members)
            return (
                f"The more a prospect was worth, the less it was chosen, by {falling:,} of "
                f"{people(len(members))}{whose}. {_REMEDY}"
            )
    return None


def _errs_on_purpose(person: _Person) -> bool:
    controls = getattr(person, "controls", None)
    return controls is not None and controls.passed is False and controls.pvalue > _BACKWARD


def _has_controls(person: _Person) -> bool:
    """Then those show whether the labels are right, whatever the slope."""
    controls = getattr(person, "controls", None)
    return controls is not None and controls.passed is not None


def _mostly_fall(members: Sequence[_Person]) -> bool:
    """More than guessing would give, under which half of the curves fall a little."""
    falling = sum(is_reversed(s.flags) for s in members)
    clearly = sum(is_clearly_reversed(s.flags) for s in members)
    rising = sum(_has_a_slope(s) and not is_reversed(s.flags) for s in members)
    by_chance = special.bdtrc(falling - 1, len(members), 0.5)
    return bool(by_chance < _BY_CHANCE) or (clearly > rising and 3 * clearly >= len(members))


def _has_a_slope(person: _Person) -> bool:
    return not {"Unidentified", "Too few trials"} & set(map(kind_of, person.flags))
