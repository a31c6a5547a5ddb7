"""A whole menu-search experiment with a known truth: behaviour, and neurons that saw it."""

from collections.abc import Mapping

import pandas as pd

from neurovalue._checks import real_number, whole_number
from neurovalue._errors import InputError
from neurovalue._results import result
from neurovalue.resampling import Resampler, Rng
from neurovalue.simulate._forager import Forager
from neurovalue.simulate._spikes import MOST_CURVATURE, SpikeModel, true_sizes

_MOST_TRIALS = 20_000_000  # of sessions or of neurons, times trials


@result
class MenuSearch:
    """The outcome of `menu_search`."""

    looks: pd.DataFrame
    """The table for `search`."""
    counts: pd.DataFrame
    """The table for `geometry`."""
    truth: Mapping[str, float]
    """The parameters and the seed, and these neurons' `bend` and `explained` variance."""


def menu_search(
    *,
    sessions: int = 86,
    trials: int = 500,
    threshold: float = 0.55,
    noise: float = 0.07,
    compare: float = 0.15,
    decoy: float = 0.0,
    neurons: int = 122,
    curvature: float = 1.0,
    tuning: float = 0.22,
    fano: float = 1.5,
    shared_gain: float = 0.1,
    drift: float = 0.1,
    rng: Rng = None,
) -> MenuSearch:
    """Simulate `sessions` of `trials` each, by default as many as in the geometry paper.

    The forager takes a new offer if its value, plus logistic `noise`, is above `threshold`. If not,
    it stops to compare the offers seen with the chance `compare`, and returns to the one that seems
    best. With `decoy` above 0, a better worst offer lowers both the noise and that chance.

    The `neurons` are shared out among the sessions. `tuning` is the spread of their slopes, and
    `curvature` that of their square terms, as a multiple of it. `fano` is the over-dispersion.
    `shared_gain` and `drift` are the spreads of a session's log gains, by look and slowly.
    """
    resampler = Resampler.create(rng, 1)
    sessions = whole_number("sessions", sessions, 1)
    trials = whole_number("trials", trials, 1)
    forager = Forager(
        threshold=real_number("threshold", threshold, 0, 1),
        noise=real_number("noise", noise, 0, 10, strict=True),
        compare=real_number("compare", compare, 0, 1),
        decoy=real_number("decoy", decoy, -20, 20),
    )
    model = SpikeModel(
        neurons=whole_number("neurons", neurons, 1),
        sessions=sessions,
        curvature=real_number("curvature", curvature, 0, MOST_CURVATURE),
        tuning=real_number("tuning", tuning, 0, 2),
        fano=real_number("fano", fano, 1, 100),
        shared_gain=real_number("shared_gain", shared_gain, 0, 1),
        drift=real_number("drift", drift, 0, 1),
    )
    if max(sessions, model.neurons) * trials > _MOST_TRIALS:
        raise InputError(
            f"Trials times sessions, and trials times neurons, can be at most {_MOST_TRIALS:,}. "
            "Ask for fewer."
        )
    looks = forager.play(sessions, trials, resampler.generator("forager"))
    counts = model.record(looks, resampler.generator("neurons"))
    bend, explained = true_sizes(counts)
    cells = ("neurons", "curvature", "tuning", "fano", "shared_gain", "drift")
    truth = {"seed": resampler.seed, "sessions": sessions, "trials": trials, **vars(forager)}
    truth |= {name: getattr(model, name) for name in cells} | {"bend": bend, "explained": explained}
    return MenuSearch(looks=looks, counts=counts.drop(columns="expected"), truth=truth)
