"""Do studies of the size that `neurovalue power` asks for have the power that it promises?

For each kind of neuron, plans from one large simulated pilot. It then simulates the spikes of new
studies of that size, and runs the real tests on them. With a real pilot, it draws the studies from
the pilot. Prints its table in docs/calibration.md, and exits with 1 if a plan for 80% gives less
than 70%.

    python bench/calibration_power.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import neurovalue as nv
from neurovalue.simulate._spikes import SpikeModel
from repeats import ALPHA, Study, cell, print_row

LEAST_POWER, PILOT_NEURONS, PILOT_TRIALS = 0.7, 2000, 1000
APART = SpikeModel(neurons=100, sessions=100, curvature=1)
MODELS = {
    "100 apart": APART,
    "20 apart": replace(APART, neurons=20, sessions=20),
    "100 apart, slight bend": replace(APART, curvature=0.5),
    "100 apart, strong tuning": replace(APART, tuning=0.6, median_count=5),
    "100 apart, sparse": replace(APART, median_count=0.3),
    "100 on one probe, shared noise": replace(APART, sessions=1, fano=1.5, shared_gain=0.3),
    "100 in 5 sessions, shared noise": replace(APART, sessions=5, fano=1.5, shared_gain=0.3),
}


Draw = Callable[[int, np.random.Generator], pd.DataFrame]
"""A study with that many trials for each neuron."""


def simulated(model: SpikeModel, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    return replace(model, looks=trials).simulate(rng)


def drawn_from(table: pd.DataFrame, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """100 of the real neurons that have enough trials, and some of those trials."""
    enough = [rows for rows in table.groupby("neuron").indices.values() if len(rows) >= trials]
    chosen = rng.choice(len(enough), 100, replace=False)
    return table.iloc[
        np.concatenate([rng.choice(enough[k], trials, replace=False) for k in chosen])
    ]


def finds_the_bend(draw: Draw, trials: int, rng: np.random.Generator) -> list[bool]:
    tests = nv.neural.curvature_test(draw(trials, rng), n_resamples=199, rng=rng, workers=1)
    return [max(tests.nonlinearity.pvalue, tests.bend.pvalue) <= ALPHA]


def pilots(study: Study) -> Iterator[tuple[str, pd.DataFrame, int, Draw]]:
    for name, model in MODELS.items():
        if study.only in name:
            sessions = PILOT_NEURONS // model.neurons * model.sessions
            large = replace(model, neurons=PILOT_NEURONS, sessions=sessions)
            pilot = simulated(large, PILOT_TRIALS, study.resampler.generator(f"pilot: {name}"))
            yield name, pilot, model.neurons, partial(simulated, model)
    if not (path := study.data / "spikes" / "ofc.csv.gz").exists():
        print(f"Skipping the OFC pilot: {path} is absent.", file=sys.stderr)
    elif study.only in (name := "100 real OFC neurons"):
        yield name, (pilot := pd.read_csv(path)), 100, partial(drawn_from, pilot)


def main() -> int:
    study, missed = Study.from_arguments(__doc__), False
    columns = "Bend", "Explained", "Correlation", "Efficiency", "Trials planned", "Power"
    print_row("Neurons", *columns, words=1)
    for name, pilot, neurons, draw in pilots(study):
        plan = nv.studies.power(pilot, neurons=neurons, n_resamples=4000, rng=study.resampler.seed)
        trials, s = int(plan.trials_needed[0]), plan.settings
        power = study.in_processes(partial(finds_the_bend, draw, trials), name).mean()
        assumed = cell(s.bend), cell(s.explained), f"{s.correlation:.2f}", f"{s.efficiency:.2f}"
        print_row(name, *assumed, f"{trials:,}", cell(power))
        missed |= power < LEAST_POWER
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
