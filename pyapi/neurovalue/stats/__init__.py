"""Statistics that several analyses share.

Functions that resample take `n_resamples`, `rng` and `workers`, as those in `neural` do.
"""

from neurovalue.stats._logistic import LogisticBootstrap, logistic_bootstrap

__all__ = ["LogisticBootstrap", "logistic_bootstrap"]
