"""False positives, power and coverage of `social`'s tests of the two principles."""

from functools import partial

import numpy as np

import neurovalue as nv
from neurovalue.social.models import MAIN, MERIT, PUBLISHED, SIGNALLING, SPECIFICATIONS, panel_of
from neurovalue.social.trials import ROLES, check_trials, derive
from neurovalue.stats._random_logit import fit_logit
from neurovalue.studies._read import read_table
from repeats import ALPHA, Study, cell, print_row

TERMS = [MERIT, SIGNALLING]
NONE = {"merit": 0, "signalling": 0}
DESIGNS = {
    "No effects, 36 people": NONE,
    "No effects, 36 people, who differ more in skill (spread 1)": NONE | {"spread": 1},
    "No effects, 36 people, who differ far more in skill (spread 2)": NONE | {"spread": 2},
    "No effects, 12 people": NONE | {"triads": 12},
    "No effects, 8 people": NONE | {"triads": 8},
    "No effects, 36 people, scores capped at 6": NONE | {"cap": 6},
    "The paper's effects, 36 people": {},
    "The paper's effects, 18 people": {"triads": 18},
}


def run(options, rng):
    made = nv.simulate.skill_luck(rng=rng, **options)
    trials = derive(check_trials(read_table(made.trials, ROLES, {}, {})[0], everyone=False), 5)
    published = fit_logit(panel_of(trials, SPECIFICATIONS[PUBLISHED]), robust=False)
    ours = fit_logit(panel_of(trials, SPECIFICATIONS[MAIN]))
    found, agrees = ours.robust_pvalues[TERMS] <= ALPHA, ours.coef[TERMS] * [-1, 1] > 0
    true = [made.truth["merit"], made.truth["signalling"]]
    interval = ours.bootstrap(n_resamples=199, rng=rng, workers=1).interval if not options else None
    covered = [np.nan] * 2
    if interval is not None:
        covered = (interval.low[TERMS] <= true) & (true <= interval.high[TERMS])
    return [*(published.pvalues[TERMS] <= ALPHA), *(found & agrees), *(found & ~agrees), *covered]


if __name__ == "__main__":
    study = Study.from_arguments(__doc__)
    columns = (
        "Significant as published",
        "Verdict: supported",
        "Verdict: reversed",
        "Bootstrap's coverage",
    )
    print_row("Merit / signalling", *columns, words=1)
    for name, options in DESIGNS.items():
        if study.only in name:
            shares = study.means(partial(run, options), 8, name).reshape(4, 2)
            print_row(name, *(" / ".join(map(cell, pair)) for pair in shares))
