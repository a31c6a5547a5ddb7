"""Do studies of the size that `neurovalue power` asks for have the power that it promises?

For each kind of neuron, plans from one large simulated pilot. It then simulates the spikes of new
studies of that size, and runs the real tests on them. Prints its table in docs/calibration.md, and
exits with 1 if a plan for 80% gives less than 70%.

    python bench/calibration_power.py [--runs 1000] [--only WORDS]
"""

import sys
from dataclasses import replace
from functools import partial

import numpy as np

import neurovalue as nv
from neurovalue.simulate.spikes import SpikeModel
from repeats import ALPHA, Study, cell, print_row

LEAST_POWER, PILOT_NEURONS, PILOT_TRIALS = 0.7, 3000, 1000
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


def finds_the_bend(model: SpikeModel, rng: np.random.Generator) -> list[bool]:
    tests = nv.neural.curvature_test(model.simulate(rng), n_resamples=199, rng=rng, workers=1)
    return [max(tests.nonlinearity.pvalue, tests.bend.pvalue) <= ALPHA]


def main() -> int:
    study, missed = Study.from_arguments(__doc__), False
    print_row("Neurons", "Bend", "Explained", "Correlation", "Trials planned", "Power", words=1)
    for name, model in MODELS.items():
        if study.only not in name:
            continue
        rng, times = study.resampler.generator(f"pilot: {name}"), PILOT_NEURONS // model.neurons
        pilot = replace(model, neurons=PILOT_NEURONS, sessions=times * model.sessions)
        table = replace(pilot, looks=PILOT_TRIALS).simulate(rng)
        plan = nv.studies.power(table, neurons=model.neurons, n_resamples=4000, rng=rng)
        trials, assumed = int(plan.trials_needed[0]), plan.settings
        (power,) = study.means(partial(finds_the_bend, replace(model, looks=trials)), 1, name)
        shares = cell(assumed.bend), cell(assumed.explained), f"{assumed.correlation:.2f}"
        print_row(name, *shares, f"{trials:,}", cell(power))
        missed |= power < LEAST_POWER
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
