"""The order of the `power skill-luck` study's steps."""

from collections.abc import Iterable

import numpy as np

from neurovalue._checks import real_number
from neurovalue.games._design import USUAL_ACCURACY
from neurovalue.games._protocol import rounds
from neurovalue.resampling import Checkpoint, Progress, Resampler, Rng, Scheduler, check_resamples
from neurovalue.simulate._players import Players
from neurovalue.studies._planning import size_needed, sizes
from neurovalue.studies._provenance import Run, opened
from neurovalue.studies._social.verdict import LEAST_PEOPLE
from neurovalue.studies._social_power.job import StudyJob
from neurovalue.studies._social_power.result import SocialPowerResult, SocialPowerSettings
from neurovalue.studies._social_power.verdict import verdict

PEOPLE = (20, 36, 60, 108, 180)


def social_power(
    *,
    people: int | Iterable[int] = PEOPLE,
    trials: int = 24,
    merit: float = -3.5,
    signalling: float = 0.6,
    person_sd: float = 1.5,
    spread: float = 0.0,
    accuracy: float = USUAL_ACCURACY,
    cap: int | None = None,
    target: float = 0.8,
    n_resamples: int = 200,
    rng: Rng = None,
    workers: int | None = None,
    scheduler: Scheduler = None,
    checkpoint: Checkpoint = None,
    progress: Progress | None = None,
) -> SocialPowerResult:
    """Find how many people `social` needs to support the merit and signalling principles.

    The people are those of `simulate.skill_luck`, whose default effects are the paper's.

    Parameters
    ----------
    people : int or list of int, default (20, 36, 60, 108, 180)
        The numbers of people analysed to try.
    trials : int, default 24
        For each person, half of skill and half of luck.
    merit : float, default -3.5
        The effect of a skill game on the log-odds of subtracting.
    signalling : float, default 0.6
        Its further effect for each point of the best other score.
    person_sd : float, default 1.5
        The spread of people's intercepts.
    spread : float, default 0.0
        That of their merit effects. Their signalling effects spread a quarter as much.
    accuracy : float, default 0.8
        The mean chance of finding a winning move at Nim.
    cap : int, optional
        The most that a skill game pays.
    target : float, default 0.8
        The power to plan for.
    n_resamples : int, default 200
        The number of simulated studies.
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
    SocialPowerResult
        The `verdict`, and the power at each size.

    Examples
    --------
    >>> import neurovalue as nv
    >>> nv.studies.social_power(people=[12, 20], n_resamples=3, rng=1).people
    (12, 20)
    """
    run = Run()
    resampler = Resampler.create(rng, workers, progress, scheduler=scheduler, checkpoint=checkpoint)
    players = Players.checked(merit, signalling, person_sd, spread)
    plan = rounds(trials, 3, skill_first=True, accuracy=accuracy, cap=cap)
    settings = SocialPowerSettings(
        **vars(players),
        seed=resampler.seed,
        resamples=check_resamples(n_resamples),
        trials=len(plan),
        accuracy=float(accuracy),
        cap=None if cap is None else int(cap),
        target=real_number("target", target, 0.1, 0.999),
    )
    tried = sizes("people", people, LEAST_PEOPLE, 2000)
    with opened(resampler, "power skill-luck", settings, people=tried):
        job = StudyJob(players, plan, settings.accuracy, settings.cap, tried)
        supported = resampler.run(job, settings.resamples, "simulated studies")
    of_merit, of_signalling = supported.mean(axis=0).T
    both = supported.min(axis=2).mean(axis=0)
    power = {"merit": of_merit, "signalling": of_signalling, "both": both}
    needed = {k: size_needed(np.array(tried), curve, settings.target) for k, curve in power.items()}
    return SocialPowerResult(
        verdict=verdict(settings, tried, power, needed),
        settings=settings,
        people=tried,
        power=power,
        people_needed=needed,
        provenance=run.provenance({}, resampler),
    )
