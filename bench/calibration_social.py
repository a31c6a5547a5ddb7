"""False findings and power of `social`'s tests of the two principles."""

from dataclasses import replace
from functools import partial

import numpy as np

import neurovalue as nv
from neurovalue.social import _models as models
from neurovalue.social._trials import ROLES, check_trials, derive
from neurovalue.stats._means import Estimate, t_estimate
from neurovalue.stats._random_logit import fit_logit
from neurovalue.studies._read import read_table
from neurovalue.studies._social.verdict import finding
from repeats import ALPHA, Study, cell, print_row

EXPECTED = {models.MERIT: -1, models.SIGNALLING: 1}
FINDINGS = ("supported", "tentative", "reversed")
NONE = {"merit": 0, "signalling": 0}
DESIGNS = {
    "No effects": NONE,
    "No effects, 12 people": NONE | {"triads": 12},
    "No effects, scores capped at 6": NONE | {"cap": 6},
    "No effects, but a step when behind": NONE | {"rule": lambda own, best: 2.5 * (own < best) - 2},
    "No effects, but a step at a best other of 6": NONE | {"rule": lambda _, b: 2 * (b >= 6) - 1.5},
    "No effects, but the best other's logarithm": NONE | {"rule": lambda _, b: 1.8 * np.log(b) - 3},
    "No mean effects, and people differ more in skill (`--spread 1`)": NONE | {"spread": 1},
    "The same, far more (`--spread 2`)": NONE | {"spread": 2},
    "The paper's effects": {},
    "The paper's effects, 108 people": {"triads": 108},
}


def simulated(rng, rule=None, **options):
    """A `rule` gives other log-odds of subtracting, the same in both games."""
    table = nv.simulate.skill_luck(rng=rng, **options).trials
    if rule:
        best = np.maximum(table.other1, table.other2)
        own_way = rng.normal(0, 1.5, len(table))[table.subject]
        urge = rule(table.score, best.clip(1)) + own_way + rng.logistic(size=len(table))
        table["subtracted"] = 1 * ((urge > 0) & (best > 0))
    return derive(check_trials(read_table(table, ROLES, {}, {})[0], everyone=False), 5)


def fit(trials, name, **options):
    try:
        return fit_logit(models.panel_of(trials, models.SPECIFICATIONS[name]), **options)
    except models.Unfit:
        return None


def robust(found, term):
    if found is None:
        return Estimate()
    return t_estimate(found.coef[term], found.robust_se[term], found.groups, found.groups - 1)


def run(options, rng):
    trials = simulated(rng, **options)
    published = fit(trials, models.PUBLISHED, robust=False)
    straight, flexible = fit(trials, models.MAIN), fit(trials, models.FLEXIBLE)
    is_larger = flexible is not None and len(flexible.coef) > len(straight.coef)
    shape = flexible.likelihood_ratio(straight).pvalue if is_larger else np.nan
    found = [
        finding(robust(straight, term), robust(flexible, term), shape, sign)
        for term, sign in EXPECTED.items()
    ]
    rejected = published.pvalues[list(EXPECTED)] <= ALPHA
    return [*rejected, *(each == name for name in FINDINGS for each in found)]


if __name__ == "__main__":
    study = Study.from_arguments(__doc__)
    study = replace(study, runs=max(study.runs // 2, 1))
    print_row("Truth", "Significant as published", *map(str.capitalize, FINDINGS), words=1)
    for name, options in DESIGNS.items():
        if study.only in name:
            shares = study.means(partial(run, options), 8, name).reshape(4, 2)
            print_row(name, *(" / ".join(map(cell, pair)) for pair in shares))
