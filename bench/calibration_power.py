"""Do studies of the size that `neurovalue power` asks for have the power that it promises?

For each kind of neuron, plans from one large simulated pilot. It then simulates the spikes of new
studies of that size, and runs the real tests on them. With a real pilot, it draws the studies from
the pilot. Prints its table in docs/calibration.md, and exits with 1 if a plan for 80% gives less
than 70%.

    python bench/calibration_power.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import neurovalue as nv
from neurovalue.simulate._spikes import SpikeModel
from neurovalue.simulate._untidy import UntidyModel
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
UNTIDY = UntidyModel(neurons=50, bend=0.06)
UNTIDY_MODELS = {
    "50 together, an S-shaped bend": replace(UNTIDY, shape="S", bend=0.09),
    "50 together, drift as a walk": replace(UNTIDY, drift="walk"),
    "50 together, values in blocks": replace(UNTIDY, order="blocks", bend=0.04),
}

Draw = Callable[[int, np.random.Generator], pd.DataFrame]
"""A study with that many trials for each neuron."""


@dataclass(frozen=True)
class Case:
    name: str
    pilot: pd.DataFrame
    neurons: int
    draw: Draw
    options: Mapping[str, Any] = field(default_factory=dict)


def simulated(model: SpikeModel, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    return replace(model, looks=trials).simulate(rng)


def untidy(model: UntidyModel, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    return replace(model, trials=trials).simulate(rng)


def drawn_from(table: pd.DataFrame, trials: int, rng: np.random.Generator) -> pd.DataFrame:
    """100 of the real neurons that have enough trials, and a run of those trials."""
    enough = [rows for rows in table.groupby("neuron").indices.values() if len(rows) >= trials]
    runs = []
    for neuron in rng.choice(len(enough), 100, replace=False):
        first = rng.integers(len(enough[neuron]) - trials + 1)
        runs.append(enough[neuron][first : first + trials])
    return table.iloc[np.concatenate(runs)]


def finds_the_bend(
    draw: Draw, options: Mapping[str, Any], trials: int, rng: np.random.Generator
) -> list[bool]:
    table = draw(trials, rng)
    tests = nv.neural.curvature_test(table, n_resamples=199, rng=rng, workers=1, **options)
    return [max(tests.nonlinearity.pvalue, tests.bend.pvalue) <= ALPHA]


def cases(study: Study) -> Iterator[Case]:
    for name, model in MODELS.items():
        if study.only in name:
            sessions = PILOT_NEURONS // model.neurons * model.sessions
            large = replace(model, neurons=PILOT_NEURONS, sessions=sessions)
            pilot = simulated(large, PILOT_TRIALS, study.resampler.generator(f"pilot: {name}"))
            yield Case(name, pilot, model.neurons, partial(simulated, model))
    for name, model in UNTIDY_MODELS.items():
        if study.only in name:
            large = replace(model, sessions=PILOT_NEURONS // model.neurons)
            pilot = large.simulate(study.resampler.generator(f"pilot: {name}"))
            yield Case(name, pilot, model.neurons, partial(untidy, model))
    path = study.data / "spikes" / "ofc.csv.gz"
    if not path.exists():
        print(f"Skipping the OFC pilot: {path} is absent.", file=sys.stderr)
    elif study.only in (name := "100 real OFC neurons, within juice"):
        pilot = pd.read_csv(path)
        yield Case(name, pilot, 100, partial(drawn_from, pilot), {"within": "juice"})


def main() -> int:
    study = Study.from_arguments(__doc__)
    missed = False
    columns = "Bend", "Explained", "Correlation", "Efficiency", "Trials planned", "Power"
    print_row("Neurons", *columns, words=1)
    for case in cases(study):
        seed = study.resampler.seed
        plan = nv.studies.power(
            case.pilot, neurons=case.neurons, n_resamples=4000, rng=seed, **case.options
        )
        trials = int(plan.trials_needed[0])
        run = partial(finds_the_bend, case.draw, case.options, trials)
        power = study.in_processes(run, case.name).mean()
        s = plan.settings
        assumed = cell(s.bend), cell(s.explained), f"{s.correlation:.2f}", f"{s.efficiency:.2f}"
        print_row(case.name, *assumed, f"{trials:,}", cell(power))
        missed |= power < LEAST_POWER
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
