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
    """Find how many people each test of `risk` needs to detect an effect.

    The people are the probit observers of `simulate.risky_choice`.

    Parameters
    ----------
    shift : float, default 0.3
        A second cohort's difference in the point of equivalence.
    factor : float, default 1.5
        How many times as large a second cohort's thresholds are.
    bias : float, default -0.38
        The mean point of equivalence, which is also the effect in one group.
    bias_sd : float, default 0.4
        Its standard deviation between people.
    threshold : float, default 0.3
        The median threshold.
    threshold_sd : float, default 0.5
        The standard deviation of its logarithm.
    lapse : float, default 0.0
        The share of trials answered at random.
    pairs : pandas.DataFrame or path or list of paths, optional
        With the columns p1, m1, p2 and m2. By default, the reconstructed 14 and their 3 controls.
    people : int or iterable of int, optional
        The sizes of a cohort to simulate.
    blocks : int or iterable of int, optional
        The numbers of blocks to simulate. Each shows every pair twice.
    target : float, default 0.8
        The wanted chance of finding each effect.
    n_resamples : int, default 1000
        The studies simulated for each size.
    rng : int or numpy.random.Generator, optional
        A seed makes the result repeatable. By default, one is drawn.
    workers : int, optional
        Threads, which do not change the result. By default, the cores that the process may use.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on.
    checkpoint : path, optional
        A folder to save progress in, and to resume from.
    progress : callable, optional
        Called as `progress(step, done, total)` as the work goes on.

    Returns
    -------
    RiskPowerResult
        The power at each size, and the people needed.

    Examples
    --------
    >>> import neurovalue as nv
    >>> plan = nv.studies.risk_power(shift=1.0, blocks=5, n_resamples=20, rng=1)
    >>> print(plan.people_needed["shift"][0] < 20)
    True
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
