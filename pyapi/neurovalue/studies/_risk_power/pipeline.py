"""The order of the `power risky-choice` study's steps."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from neurovalue._checks import real_number
from neurovalue.choice._observers import SHOWINGS, ObserverPopulation
from neurovalue.choice._pairs import ev_ratio, trade_offs
from neurovalue.choice._power import TESTS, StudyJob, typical_errors
from neurovalue.io._sheets import Paths
from neurovalue.resampling import Checkpoint, Progress, Resampler, Rng, Scheduler, check_resamples
from neurovalue.studies._planning import size_needed, sizes
from neurovalue.studies._provenance import Run, opened
from neurovalue.studies._read import read_pairs
from neurovalue.studies._risk_power.result import RiskPowerResult, RiskPowerSettings
from neurovalue.studies._risk_power.verdict import verdict

PEOPLE = (6, 10, 15, 20, 30, 45, 65, 100, 150)
BLOCKS = (2, 5, 10)


def risk_power(
    *,
    shift: float = 0.3,
    factor: float = 1.5,
    bias: float = ObserverPopulation.bias,
    bias_sd: float = ObserverPopulation.bias_sd,
    threshold: float = ObserverPopulation.threshold,
    threshold_sd: float = ObserverPopulation.threshold_sd,
    lapse: float = 0.0,
    pairs: pd.DataFrame | Paths | None = None,
    people: int | Iterable[int] = PEOPLE,
    blocks: int | Iterable[int] = BLOCKS,
    target: float = 0.8,
    n_resamples: int = 1000,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> RiskPowerResult:
    """How many people give each test of `risk` the `target` chance of finding an effect.

    The effects are one group's `bias`, a second cohort's `shift` in the point of equivalence, and
    a second cohort's thresholds being `factor` times as large. The people are the probit observers
    of `simulate.risky_choice`. `n_resamples` studies are simulated for each number of `people` in a
    cohort and of `blocks`, in which each of the `pairs` is shown twice.
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    population = ObserverPopulation.checked(bias, bias_sd, threshold, threshold_sd, lapse)
    design, inputs = read_pairs(pairs)
    settings = RiskPowerSettings(
        **vars(population),
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        shift=real_number("shift, an EV-ratio,", shift, -4, 4),
        factor=real_number("factor", factor, 0.01, 100),
        target=real_number("target", target, 0.1, 0.999),
        pairs=design.to_numpy(np.float64),
        table_people=sizes("people", people, 4, 10_000),
    )
    lengths = sizes("blocks", blocks, 1, 1000)
    ratio = ev_ratio(trade_offs(settings.pairs))
    grid = tuple(sorted({*settings.table_people, *PEOPLE}))
    job = StudyJob(population, ratio, settings.shift, settings.factor, lengths, grid)
    with opened(resampler, "power risky-choice", settings, blocks=lengths):
        found = resampler.run(job, settings.resamples, "simulated studies").mean(axis=0)
    power = {name: found[..., k] for k, name in enumerate(TESTS)}
    needed = {
        name: np.array([size_needed(np.array(grid), curve, settings.target) for curve in curves])
        for name, curves in power.items()
    }
    draws = resampler.generator("single people")
    errors = np.array([typical_errors(population, ratio, n, draws) for n in lengths])
    trials = tuple(SHOWINGS * n * len(ratio) for n in lengths)
    return RiskPowerResult(
        verdict=verdict(settings, lengths, trials, needed, grid[-1]),
        settings=settings,
        blocks=lengths,
        trials=trials,
        people=grid,
        power=power,
        people_needed=needed,
        point_error=errors[:, 0],
        threshold_error=errors[:, 1],
        provenance=run.provenance(inputs, resampler),
    )
