"""The adaptive test beside questplus, for precision and for time. Needs `pip install questplus`.

Both get the same simulated people, EV-ratios, grid and prior. questplus minimises the entropy of
all three parameters, and its estimate is the posterior mean. The fixed test is `fit_probit` on the
paper's 140 trade-offs.

    python bench/peer_adaptive.py [PEOPLE]
"""

import sys
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import questplus
from scipy import special

import neurovalue as nv
from neurovalue.choice import _staircase as grid
from neurovalue.choice._adaptive import free_pairs
from neurovalue.choice._observers import ObserverPopulation
from neurovalue.choice._pairs import ev_ratio, likelier_first
from neurovalue.choice._probit import Z75, scores
from neurovalue.choice._reconstruction import EXPERIMENTAL
from neurovalue.resampling import single_threaded_blas
from repeats import print_row

TRIALS = 75
LAPSE = 0.04
Chooser = Callable[[float], bool]
"""Whether the likelier prospect is taken at an EV-ratio."""


class Outcome(NamedTuple):
    point: float
    threshold: float
    step_ms: list[float]


def ours(chooses: Chooser, rng: np.random.Generator) -> Outcome:
    test = nv.choice.Adaptive(rng=rng)
    times = []
    pair = test.next()
    for _ in range(TRIALS):
        (ratio,) = ev_ratio(likelier_first(np.array([pair])))
        choice = 1 if chooses(ratio) == (pair[0] > pair[2]) else 2
        start = time.perf_counter()
        test.update(choice)
        pair = test.next()
        times.append(1000 * (time.perf_counter() - start))
    found = test.estimate()
    return Outcome(found.point_of_equivalence, found.threshold, times)


def theirs(chooses: Chooser, _: np.random.Generator) -> Outcome:
    points, thresholds, lapses = (each[0] for each in grid.Staircases(np.zeros(1), 1).marginals())
    test = questplus.QuestPlus(
        stim_domain={"intensity": ev_ratio(free_pairs())},
        param_domain={
            "mean": grid.POINTS,
            "sd": np.exp(grid.LOG_THRESHOLDS) / Z75,
            "lapse_rate": grid.LAPSES / 2,
        },
        prior={"mean": points, "sd": thresholds, "lapse_rate": lapses},
        outcome_domain={"response": ["likelier", "riskier"]},
        func="norm_cdf_2",
        stim_scale="linear",
    )
    times = []
    stimulus = test.next_stim
    for _ in range(TRIALS):
        response = "likelier" if chooses(stimulus["intensity"]) else "riskier"
        start = time.perf_counter()
        test.update(stim=stimulus, outcome={"response": response})
        stimulus = test.next_stim
        times.append(1000 * (time.perf_counter() - start))
    return Outcome(test.param_estimate["mean"], Z75 * test.param_estimate["sd"], times)


def fixed(chooses: Chooser, _: np.random.Generator) -> Outcome:
    ratio = ev_ratio(np.array(EXPERIMENTAL))
    yes = [[sum(chooses(each) for _ in range(10)) for each in ratio]]
    ((point, threshold),) = scores(ratio, np.full((1, len(ratio)), 10), yes, LAPSE)
    return Outcome(point, threshold, [np.nan])


def chooser(point: float, threshold: float, rng: np.random.Generator) -> Chooser:
    def chooses(ratio: float) -> bool:
        attentive = special.ndtr(Z75 * (ratio - point) / threshold)
        return bool(rng.random() < LAPSE / 2 + (1 - LAPSE) * attentive)

    return chooses


def main(people: int) -> None:
    rng = np.random.default_rng(1)
    truth = ObserverPopulation().draw(people, 0, 1, rng)
    header = (
        "Test",
        "Trade-offs",
        "Point: error",
        "Threshold: error",
        "A step, ms",
        "99th percentile",
    )
    print_row(*header, words=1)
    for name, run in {"neurovalue": ours, "questplus": theirs, "Fixed": fixed}.items():
        with single_threaded_blas():
            found = [run(chooser(*person, rng), rng) for person in truth]
        points, thresholds = truth.T
        point_error = np.abs([f.point for f in found] - points)
        factors = np.abs(np.log(np.array([f.threshold for f in found]).clip(1e-9) / thresholds))
        times = np.concatenate([f.step_ms for f in found])
        print_row(
            name,
            str(140 if run is fixed else TRIALS),
            f"{np.nanmedian(point_error):.3f}",
            f"× {np.exp(np.nanmedian(factors)):.2f}",
            *(f"{ms:.2f}" for ms in np.quantile(times, [0.5, 0.99])),
        )


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 300)
