"""False findings and power of `social`'s tests of the two principles."""

from dataclasses import replace
from functools import partial

import numpy as np

import neurovalue as nv
from neurovalue.social import _models as models
from neurovalue.social._principles import EXPECTED, Evidence
from neurovalue.social._trials import ROLES, check_trials, derive
from neurovalue.studies._read import read_table
from repeats import ALPHA, Study, cell, print_row

FINDINGS = ("supported", "tentative", "reversed")
NONE = {"merit": 0, "signalling": 0}
DESIGNS = {
    "No effects": NONE,
    "No effects, 12 people": NONE | {"triads": 12},
    "No effects, scores capped at 6": NONE | {"cap": 6},
    "No effects, but a step when behind": NONE | {"rule": lambda own, best: 2.5 * (own < best) - 2},
    "No effects, but a step at a best other of 6": NONE | {"rule": lambda _, b: 2 * (b >= 6) - 1.5},
    "No effects, but the best other's logarithm": NONE | {"rule": lambda _, b: 1.8 * np.log(b) - 3},
    "No effects, but a rise that steepens": NONE
    | {"rule": lambda own, b: 0.25 * 1.5**b - 0.3 * own - 1},
    "No effects, but a small step at 3": NONE
    | {"rule": lambda _, b: 0.3 * b + 0.8 * (b >= 3) - 2.4},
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
    return derive(check_trials(read_table(table, ROLES, {}, {})[0], everyone=False).table, 5)


def run(options, rng):
    evidence = Evidence(simulated(rng, **options))
    published = evidence.plain(models.PUBLISHED)
    found = [evidence.finding(term) for term in EXPECTED]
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
