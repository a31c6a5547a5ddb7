"""Bias, threshold and lapses of the paper's task, for comparisons and for pooled estimates."""

from dataclasses import replace

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.choice._comparisons import Source
from neurovalue.choice._grid import AXES, Tallies, likelihoods, quantiles
from neurovalue.choice._pairs import Mask
from neurovalue.choice._population import PopulationFit, fit_population
from neurovalue.stats._influence import Coefficients, Regressors, mean_regression
from neurovalue.tables._codes import Codes

LEAST_FOR_POOLING = 5
"""People in a cohort."""


@result
class Pooled:
    """A person's estimates given their cohort: posterior medians, with central 95% intervals."""

    point_of_equivalence: float
    point_of_equivalence_interval: tuple[float, float]
    threshold: float
    threshold_interval: tuple[float, float]
    lapse: float
    lapse_interval: tuple[float, float]
    flags: tuple[str, ...] = ()
    """Those of the person's own fit."""


class StudyModel:
    """Fits `fit_population` to any of the sessions, each set of them once."""

    def __init__(self, tallies: Tallies, usable: Mask) -> None:
        self._tallies = tallies
        self._usable = usable
        self._fits: dict[tuple[bytes, bytes], PopulationFit] = {}

    def sources(self) -> list[Source]:
        found = [Source(("point_of_equivalence", "threshold_ratio"), self._usable, self._curves)]
        if (has_controls := self._usable & (self._tallies.controls > 0)).any():
            found.append(Source(("lapse",), has_controls, self._lapses))
        return found

    def pooled(self, chosen: Mask, cohort: Codes) -> dict[int, Pooled]:
        """For those of the chosen sessions whose `cohort` (sessions,) has enough of them."""
        chosen = chosen & self._usable
        _, codes, sizes = np.unique(cohort[chosen], return_inverse=True, return_counts=True)
        sessions = np.flatnonzero(chosen)[sizes[codes] >= LEAST_FOR_POOLING]
        if not len(sessions):
            return {}
        group = np.unique(cohort[sessions], return_inverse=True)[1]
        posteriors = self._fit(sessions, Regressors.of(group)).posteriors
        return {
            int(session): _pooled(*own) for session, *own in zip(sessions, *posteriors, strict=True)
        }

    def _fit(self, sessions: Codes, regressors: Regressors) -> PopulationFit:
        key = sessions.tobytes(), regressors.matrix.tobytes()
        if key not in self._fits:
            self._fits[key] = fit_population(likelihoods(self._tallies.take(sessions)), regressors)
        return self._fits[key]

    def _curves(self, sessions: Codes, regressors: Regressors) -> dict[str, Coefficients]:
        fit = self._fit(sessions, regressors)
        return {"point_of_equivalence": fit.point, "threshold_ratio": fit.log_threshold}

    def _lapses(self, sessions: Codes, regressors: Regressors) -> dict[str, Coefficients]:
        """By the control trials alone, so that the curve's assumed shape plays no part."""
        own = self._tallies.take(sessions)
        fit = mean_regression(regressors, 2 * own.errors / own.controls)  # half of lapses are right
        # A small group with no error at all would seem to be measured exactly.
        members = regressors.members
        one_error = (2 / own.controls) ** 2 @ members / members.sum(axis=0) ** 3
        doubt = np.append(one_error, np.zeros(regressors.covariates.shape[1]))
        return {"lapse": replace(fit, prior_covariance=np.diag(doubt))}


def _pooled(*posteriors: Floats) -> Pooled:
    points, logs, roots = (
        quantiles(axis.nodes, own) for axis, own in zip(AXES, posteriors, strict=True)
    )
    point, *point_ends = points.tolist()
    threshold, *threshold_ends = np.exp(logs).tolist()
    lapse, *lapse_ends = (roots**2).round(4).tolist()
    return Pooled(
        point_of_equivalence=point,
        point_of_equivalence_interval=tuple(point_ends),
        threshold=threshold,
        threshold_interval=tuple(threshold_ends),
        lapse=lapse,
        lapse_interval=tuple(lapse_ends),
    )
