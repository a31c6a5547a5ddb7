"""The geometry paper's linear and curved populations (Equations 5 and 6)."""

import numpy as np

from neurovalue._results import Floats

BINS = 25
TRIALS = 50
NEURONS = 100


def paper_rates(curved: bool, rng: np.random.Generator) -> Floats:
    """Mean counts (bins, neurons).

    Value is the centred bin index: on 0 to 1 there is almost no curvature, and on 1 to 25 rates go
    negative. The printed range of the square term, [-0.02, -0.02], is read as [-0.02, 0.02].
    """
    value = np.arange(BINS)[:, None] - (BINS - 1) / 2
    base, slope, square = rng.uniform([10, -0.2, -0.02], [30, 0.2, 0.02], (NEURONS, 3)).T
    return np.asarray(base + slope * value + curved * square * value**2, np.float64)
