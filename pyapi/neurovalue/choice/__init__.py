"""Choices between risky prospects: one person's curve, an adaptive test, and prospect theory.

Functions that resample take `n_resamples`, `rng` and `workers`, as those in `neural` do.
"""

from neurovalue.choice._adaptive import Adaptive, AdaptiveEstimate
from neurovalue.choice._probit import ProbitFit, fit_probit
from neurovalue.choice._prospect import ProspectTheory, prospect_theory

__all__ = [
    "Adaptive",
    "AdaptiveEstimate",
    "ProbitFit",
    "ProspectTheory",
    "fit_probit",
    "prospect_theory",
]
