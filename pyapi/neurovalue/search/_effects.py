"""All calibrated tests of a table of choices, from its offers to their placebos."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from neurovalue._results import result
from neurovalue.resampling import Resampler
from neurovalue.search._adjusted import (
    LEAST_TRIALS,
    Adjusted,
    Regression,
    regress,
)
from neurovalue.search._chooser import Chooser
from neurovalue.search._clusters import Clusters
from neurovalue.search._context import EFFECTS, context_duels
from neurovalue.search._decoys import decoy_duels
from neurovalue.search._duels import Duels
from neurovalue.search._offers import Offers
from neurovalue.search._placebo import Calibrated, Placebo, calibrate
from neurovalue.search._trials import Mask
from neurovalue.search._valuation import Valuation
from neurovalue.search._value_check import ValueCheck, check_value
from neurovalue.stats._means import Estimate, effective_number, t_estimate
from neurovalue.tables import Table
from neurovalue.tables._codes import distinct

DECOY = "decoy"
NOT_OWN_VALUE = "the choices do not go by value alone"
NO_LOOKS = "the table has no looks"
NO_ATTRIBUTES = "no attributes were given"
_LEAST_OWN_TRIALS = 10
_DECOY_LEFT = 1e-10
_CONTEXT_LEFT = 0.02


@result
class ContextEffect(Adjusted):
    """The target's share of the choices between it and its competitor, beyond the model's."""

    target_share: float = math.nan
    """As observed."""
    people: Mapping[str, Estimate] = field(default_factory=dict)
    """Each one's own, with trials as the units."""


def _untested() -> ContextEffect:
    return ContextEffect(reason=NO_ATTRIBUTES)


@result
class Context:
    attraction: ContextEffect = field(default_factory=_untested)
    compromise: ContextEffect = field(default_factory=_untested)
    similarity: ContextEffect = field(default_factory=_untested)


@dataclass(frozen=True)
class Effects:
    chose_best: Adjusted
    returned: Adjusted
    context: Context
    placebo: Mapping[str, Placebo]
    value_check: ValueCheck | None
    regression: Regression | None
    """Behind `chose_best`."""


def find_effects(
    table: Table,
    valuation: Valuation,
    returned: Mask | None,
    resampler: Resampler,
    n_resamples: int,
) -> Effects:
    """`returned` has an entry for each trial, and is None if the rows are not looks."""
    offers = valuation.offers
    chooser = valuation.chooser
    given = table.numbers["value"][offers.row]
    value = chooser.subjective.held_out(offers) if chooser else given
    duels = decoy_duels(offers, value, chooser)
    tests = {DECOY: _decoy_test(offers, duels, None)}
    returning = Adjusted(reason=NO_LOOKS)
    if returned is not None:
        found = _decoy_test(offers, duels, returned)
        returning = found.estimate if isinstance(found, Regression) else found
    if chooser:
        tests |= _context_tests(chooser)
    made = {name: test for name, test in tests.items() if isinstance(test, Regression)}
    calibrated = {}
    if valuation.subjective:
        calibrated = calibrate(offers, valuation.subjective.utility, made, resampler, n_resamples)

    decoy = tests[DECOY]
    choosing = calibrated[DECOY].estimate if isinstance(decoy, Regression) else decoy
    check = None
    if DECOY in made and not chooser:
        check = check_value(table, offers, made[DECOY], in_order=returned is not None)
    if check and not check.passed:
        choosing = Adjusted(trials=choosing.trials, reason=NOT_OWN_VALUE)
        returning = returning if returning.reason else choosing
    effects = {
        name: _context_effect(offers, tests[name], calibrated.get(name))
        for name in EFFECTS
        if name in tests
    }
    return Effects(
        chose_best=choosing,
        returned=returning,
        context=Context(**effects),
        placebo={name: each.placebo for name, each in calibrated.items()},
        value_check=check,
        regression=made.get(DECOY),
    )


def _decoy_test(
    offers: Offers, duels: Duels | None, returned: Mask | None
) -> Regression | Adjusted:
    """Of returning if that is given, and otherwise of choosing the best."""
    n = int(duels.decided(offers).sum()) if duels else 0
    if duels is None or n < LEAST_TRIALS:
        reason = (
            f"it needs {LEAST_TRIALS} trials with 3 or more offers, no tie for best or second, and "
            f"one of those two chosen, and there are {n}"
        )
        return Adjusted(trials=n, reason=reason)
    if returned is None:
        found = regress(offers, duels, offers.chosen[duels.first], _DECOY_LEFT)
    else:
        unexpected = replace(duels, expected=np.zeros(len(duels.trial)))
        found = regress(offers, unexpected, returned[duels.trial], _DECOY_LEFT)
    return Adjusted(trials=n, reason=found) if isinstance(found, str) else found


def _with_target(offers: Offers, duels: Duels) -> Mask:
    return np.asarray(duels.decided(offers) & (duels.context > 0))


def _context_tests(chooser: Chooser) -> dict[str, Regression | Adjusted]:
    offers = chooser.offers
    arranged = context_duels(chooser)
    tests: dict[str, Regression | Adjusted] = {}
    for name in EFFECTS:
        duels = arranged.get(name)
        n = distinct(duels.trial[_with_target(offers, duels)]) if duels else 0
        if duels is None or n < LEAST_TRIALS:
            reason = f"it needs {LEAST_TRIALS} trials with three offers so arranged, not {n}"
            tests[name] = Adjusted(trials=n, reason=reason)
            continue
        found = regress(offers, duels, offers.chosen[duels.first], _CONTEXT_LEFT)
        tests[name] = Adjusted(trials=n, reason=found) if isinstance(found, str) else found
    return tests


def _context_effect(
    offers: Offers, test: Regression | Adjusted, calibrated: Calibrated | None
) -> ContextEffect:
    if not isinstance(test, Regression) or calibrated is None:
        return ContextEffect(**vars(test))
    duels = test.duels
    rows = _with_target(offers, duels)
    person = offers.person[duels.trial]
    people = {
        name: _own_effect(test, test.used & (person == code), calibrated.shift)
        for code, name in enumerate(offers.people)
        if np.count_nonzero(rows & (person == code)) >= _LEAST_OWN_TRIALS
    }
    return ContextEffect(
        **vars(replace(calibrated.estimate, trials=distinct(duels.trial[rows]))),
        target_share=float(offers.chosen[duels.first[rows]].mean()),
        people=people,
    )


def _own_effect(test: Regression, rows: Mask, shift: float) -> Estimate:
    context = test.context[rows]
    _, trial = np.unique(test.duels.trial[rows], return_inverse=True)
    df = max(effective_number(np.bincount(trial, context**2)) - 1, 1)
    by_trial = Clusters(name="trial", unit=trial, factor=1, df=df, quirks=None)
    found = by_trial.slope(context, test.outcome[rows])
    return t_estimate(found.slope - shift, found.standard_error, distinct(trial), df)
