"""How often does `search` find a context effect in choosers who value things in their own way?

Prints the tables of docs/calibration.md, and exits with 1 if a test has more than 7% false
positives.

    python bench/calibration_context.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

import choosers
from neurovalue.resampling import Resampler
from neurovalue.search._effects import NOT_OWN_VALUE, find_effects
from neurovalue.search._look_table import ROLES, check_looks
from neurovalue.search._rules import RULES, compare_rules
from neurovalue.search._valuation import Valuation
from neurovalue.tables import Sheet, Table, bind
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

P_AND_M = ("p", "m")


class Row(NamedTuple):
    simulate: choosers.Simulate
    attributes: Sequence[str] = ()
    is_null: bool = True


def read(row: Row, rng: choosers.Rng) -> tuple[Table, Valuation]:
    roles = [replace(role, required=False) if role.name == "value" else role for role in ROLES]
    table = check_looks(bind([Sheet.of(row.simulate(rng))], roles), row.attributes)
    valuation = Valuation.of(table, row.attributes)
    return valuation.with_values(table), valuation


def tested(row: Row, rng: choosers.Rng) -> list[float]:
    effects = find_effects(*read(row, rng), None, Resampler.create(rng, 1), 39)
    tests = [effects.chose_best, *vars(effects.context).values()]
    is_withheld = effects.chose_best.reason == NOT_OWN_VALUE
    fired = [np.nan if test.reason else test.pvalue <= ALPHA for test in tests]
    return [is_withheld, False if is_withheld else fired[0], *fired[1:]]


def winner(row: Row, rng: choosers.Rng) -> list[float]:
    _, valuation = read(row, rng)
    logliks = [s.loglik for s in compare_rules(valuation.offers, valuation.subjective).values()]
    return list(np.eye(len(logliks))[np.argmax(logliks)])


def rows(study: Study) -> dict[str, Row]:
    gamblers = choosers.gamblers
    classic = choosers.classic
    found = {
        "Gamblers, by expected value": Row(gamblers),
        "Gamblers, by attributes": Row(gamblers, P_AND_M),
        "Gamblers with normal errors, by attributes": Row(
            partial(gamblers, errors="normal"), P_AND_M
        ),
        "A third gamble never shown, by expected value": Row(partial(gamblers, two_way=True)),
        "A third gamble never shown, by attributes": Row(partial(gamblers, two_way=True), P_AND_M),
        "Given values, normal errors": Row(partial(choosers.uniform_values, errors="normal")),
        "Given values, logistic errors": Row(partial(choosers.uniform_values, errors="logistic")),
        "Two monkeys, by juice and amount": Row(choosers.juices, ("juice", "drops")),
        "Classic design": Row(classic, P_AND_M),
        "Classic design, normal errors": Row(partial(classic, errors="normal"), P_AND_M),
    }
    if (path := study.data / "search" / "three_foods.csv").exists():
        found |= {
            "Three foods, logistic errors": Row(partial(choosers.foods, path, "logistic")),
            "Three foods, normal errors": Row(partial(choosers.foods, path, "normal")),
            "Three foods, real choices": Row(partial(choosers.foods_with_shuffled_decoys, path)),
        }
    found["Effect: gamblers whom a better decoy sharpens"] = Row(
        partial(gamblers, decoy=1), P_AND_M, False
    )
    for effect in ("attraction", "compromise", "similarity"):
        found[f"Effect: {effect} of 0.2"] = Row(partial(classic, **{effect: 0.2}), P_AND_M, False)
    return found


def main() -> int:
    study = Study.from_arguments(__doc__)
    shorter = replace(study, runs=max(study.runs // 10, 1))
    false_positives = [0.0]
    print_row("Choosers", "Withheld", "Decoy", "Attraction", "Compromise", "Similarity", words=1)
    for name, row in rows(study).items():
        if study.only in name:
            runs = (study if row.is_null else shorter).in_processes(partial(tested, row), name)
            made = np.isfinite(runs).mean(axis=0) > 0.5
            rates = [
                np.nanmean(each) if ok else np.nan for each, ok in zip(runs.T, made, strict=True)
            ]
            print_row(name, *map(cell, rates))
            false_positives += rates[1:] if row.is_null else []
    print()
    print_row("True rule", *RULES, words=1)
    for rule in RULES:
        if study.only in f"rules: {rule}":
            errors = "normal" if rule == "probit" else "logistic"
            row = Row(partial(choosers.uniform_values, errors=errors, rule=rule))
            wins = shorter.in_processes(partial(winner, row), rule).mean(axis=0)
            print_row(rule, *map(cell, wins))
    return int(np.nanmax(false_positives) > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main())
