"""How often do the tests of decoy effects and of normalisation find one that is not there?

Prints their tables in docs/calibration.md, and exits with 1 if a calibrated test has more than 7%
false positives.

    python bench/calibration_decoys.py [--runs 1000] [--only WORDS]
"""

import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from scipy import special

from neurovalue.neural import _normalisation as normalisation
from neurovalue.neural import _spike_table as spikes
from neurovalue.resampling import Resampler
from neurovalue.search import _look_table as look_table
from neurovalue.search._effects import find_effects
from neurovalue.search._equation7 import DECOY, across_sessions, design, usable
from neurovalue.search._trials import describe
from neurovalue.search._valuation import Valuation
from neurovalue.simulate._forager import Forager
from neurovalue.simulate._spikes import SpikeModel
from neurovalue.tables import Sheet, bind
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

Simulate = Callable[[np.random.Generator], pd.DataFrame]
FORAGER = Forager(threshold=0.55, noise=0.07, compare=0.15, decoy=0)


def varied_foragers(rng: np.random.Generator) -> pd.DataFrame:
    """Sessions differ in length, threshold and noise, and in how good their offers are."""
    tables = []
    for session in range(20):
        forager = replace(FORAGER, threshold=rng.uniform(0.4, 0.8), noise=rng.uniform(0.03, 0.2))
        table = forager.play(1, int(rng.integers(100, 1000)), rng)
        floor = forager.noise + rng.uniform(0, 0.1)
        tables.append(table.assign(session=session, value=floor + table.value * (1 - floor)))
    return pd.concat(tables)


def luce(values: np.ndarray, session: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Choosers who see every offer in values (trials, offers), and obey Luce's rule.

    They may look again at their choice, the more often the closer the best two offers are.
    """
    noise = np.nanstd(values) * rng.lognormal(-0.8, 0.4, session.max() + 1)[session]
    felt = np.nan_to_num(values, nan=-np.inf) + noise[:, None] * rng.gumbel(size=values.shape)
    second, best = np.sort(np.nan_to_num(values, nan=-np.inf), axis=1)[:, -2:].T
    again = rng.random(len(values)) < special.expit(1 - (best - second) / noise)
    offers = np.c_[np.tile(np.arange(values.shape[1]), (len(values), 1)), felt.argmax(axis=1)]
    made = np.c_[~np.isnan(values), again]
    accepted = offers == offers[:, -1:]
    accepted[again, :-1] = False
    trial = np.nonzero(made)[0]
    columns = {"session": session[trial], "trial": trial, "offer": offers[made]}
    return pd.DataFrame(columns).assign(value=values[trial, offers[made]], accepted=accepted[made])


def rated_offers(rng: np.random.Generator) -> pd.DataFrame:
    values = rng.integers(1, 11, (6000, 5)).astype(float)
    values[np.arange(5) >= rng.integers(3, 6, (6000, 1))] = np.nan
    return luce(values, np.arange(6000) // 200, rng)


def behaviour(simulate: Simulate, rng: np.random.Generator) -> list[float]:
    table = look_table.check_looks(bind([Sheet.of(simulate(rng))], look_table.ROLES))
    trials = describe(table)
    outcomes, sessions = (trials.chose_best, trials.returned), trials.by_session(usable(trials))
    choice, returning = (across_sessions(design(trials), 1.0 * y, sessions) for y in outcomes)
    valuation = Valuation.of(table, ())
    effects = find_effects(table, valuation, trials.returned, Resampler.create(rng, 1), 99)
    tests = effects.chose_best, effects.returned
    return [t.pvalue <= ALPHA for t in (*tests, choice[DECOY], returning[DECOY], choice[-1])]


def shifts(model: SpikeModel, trials: int, rng: np.random.Generator) -> list[bool]:
    table = model.record(FORAGER.play(model.sessions, trials, rng), rng)
    recording = spikes.arrange(bind([Sheet.of(table)], spikes.ROLES)).recording
    contexts, _ = normalisation.split_contexts(recording, 10)
    found = normalisation.shift(contexts)
    return [half.pvalue <= ALPHA for half in (found.low_values_bins, found.high_values_bins)]


def choosers() -> list[tuple[str, str, Simulate]]:
    found = [
        ("none", "Forager, 86 sessions of 500 trials", partial(FORAGER.play, 86, 500)),
        ("none", "Forager, 8 sessions of 500", partial(FORAGER.play, 8, 500)),
        ("none", "Forager, 2 sessions of 500", partial(FORAGER.play, 2, 500)),
        ("none", "Foragers who differ, 20 sessions", varied_foragers),
        ("none", "Luce choosers, 3 to 5 offers rated 1 to 10", rated_offers),
    ]
    planted = partial(replace(FORAGER, decoy=5).play, 86, 500)
    return [*found, ("decoy 5", "Forager, 86 sessions of 500 trials", planted)]


def main() -> int:
    study, false_positives = Study.from_arguments(__doc__), [0.0]
    published = ("Eq. 7: best", "Eq. 7: return", "Eq. 7: gap × decoy")
    print_row("Truth", "Choosers", "Best", "Return", *published, words=2)
    for truth, name, simulate in choosers():
        if study.only in name:
            rates = study.in_processes(partial(behaviour, simulate), f"{truth}: {name}").mean(
                axis=0
            )
            print_row(truth, name, *map(cell, rates))
            false_positives.extend(rates[:2] if truth == "none" else ())
    print()
    print_row("Recording", "Low values", "High values", words=1)
    apart = SpikeModel(neurons=60, sessions=60, curvature=1)
    for name, model in {
        "60 neurons recorded apart": apart,
        "60 on one probe, shared noise and drift": replace(
            apart, sessions=1, shared_gain=0.3, drift=0.3
        ),
    }.items():
        if study.only in name:
            rates = study.means(partial(shifts, model, 500), 2, name)
            print_row(name, *map(cell, rates))
            false_positives.extend(rates)
    return int(max(false_positives) > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main())
