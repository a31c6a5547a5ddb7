"""Statistics that several analyses share.

Functions that resample take `n_resamples`, `rng` and `workers`, as those in `neural` do.
"""

from neurovalue.stats._gls import random_effects_gls
from neurovalue.stats._logistic import LogisticBootstrap, logistic_bootstrap
from neurovalue.stats._panel import RandomEffectsFit
from neurovalue.stats._random_logit import GroupBootstrap, RandomEffectsLogit, random_effects_logit

__all__ = [
    "GroupBootstrap",
    "LogisticBootstrap",
    "RandomEffectsFit",
    "RandomEffectsLogit",
    "logistic_bootstrap",
    "random_effects_gls",
    "random_effects_logit",
]
