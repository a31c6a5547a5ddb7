"""How often does the test of the decoy slope fire in straight codes, and in bent ones?

Prints its table in docs/calibration.md, and exits with 1 on more than 7% false positives.

    python bench/calibration_decoding.py [--runs 1000] [--data FOLDER] [--only WORDS]
"""

import sys
from functools import partial

import numpy as np

import calibration
from neurovalue.neural._accidents.screen import screen
from neurovalue.neural._calibrated.prepare import prepare
from neurovalue.neural._calibrated.question import Question
from neurovalue.neural._decoy_test import decoy_test
from neurovalue.neural._design import HeldEqual
from neurovalue.neural._spike_table import ROLES, arrange
from neurovalue.resampling import Resampler
from neurovalue.tables import Sheet, bind
from repeats import ALPHA, MOST_FALSE, Study, cell, print_row

ROWS = (
    "linear: Random order",
    "linear: Shared gain",
    "linear: Blocks, drift as a walk",
    "linear: Dopamine counts, shuffled values",
    "linear: Dopamine design",
    "uneven: Shared gain",
    "uneven: Dopamine design",
    "bent: Quadratic",
    "bent: Quadratic, shared gain",
)


def run(scenario: calibration.Scenario, rng: np.random.Generator) -> list[float]:
    table = bind([Sheet.of(scenario.simulate(rng))], ROLES)
    screened = screen(arrange(table, tracked=False, held=HeldEqual.of(None, None)))
    question = Question.of("bend", prepare(screened.recording, screened.design))
    test = decoy_test(question, question.flip(Resampler.create(rng, 1), calibration.RESAMPLES))
    return [test.pvalue <= ALPHA, test.slope]


def main() -> int:
    study = Study.from_arguments(__doc__)
    scenarios = (
        *calibration.linear_scenarios(),
        *calibration.uneven_scenarios(),
        *calibration.bent_scenarios(),
        *calibration.real_scenarios(study.data),
    )
    by_name = {f"{each.truth}: {each.name}": each for each in scenarios}
    false_positives = [0.0]
    print_row("Truth", "Recording", "p ≤ 0.05", "Mean slope", words=2)
    for name in ROWS:
        if name in by_name and study.only in name:
            scenario = by_name[name]
            fired, slope = np.nanmean(study.in_processes(partial(run, scenario), name), axis=0)
            print_row(scenario.truth, scenario.name, cell(fired), f"{slope:.3f}")
            false_positives += [] if scenario.truth == "bent" else [fired]
    return int(max(false_positives) > MOST_FALSE)


if __name__ == "__main__":
    sys.exit(main())
