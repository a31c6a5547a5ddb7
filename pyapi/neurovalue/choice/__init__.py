"""Choices between risky prospects: one person's probit curve, and prospect theory.

Functions that resample take `n_resamples`, `rng` and `workers`, as those in `neural` do.
"""

from neurovalue.choice._probit import ProbitFit, fit_probit
from neurovalue.choice._prospect import ProspectTheory, prospect_theory

__all__ = ["ProbitFit", "ProspectTheory", "fit_probit", "prospect_theory"]
