"""Linear and logit models whose groups differ in slopes too, fitted as lme4 fits them.

The groups' effects are a lower triangle times standard normals, so any covariance is possible. The
linear model is fitted by restricted likelihood, and the logit by Laplace's approximation.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._wording import listing
from neurovalue.resampling import replicate_generator
from neurovalue.stats._panel import INTERCEPT, PanelData, jackknife_se

MOST_SLOPES = 5
SINGULAR = (
    "The groups' effects are singular: a variance is 0, or two go together perfectly. The data are "
    "too few for so many slopes, but the coefficients and their errors stand."
)
_UNSETTLED = "The fit with random slopes had not settled, so it is rough."
_MOST_MODE_STEPS = 50
_NUDGE = 1e-4


def slope_names(slopes: Any, panel: PanelData) -> tuple[str, ...]:
    """From None, one term or several."""
    names = [slopes] if isinstance(slopes, str) else [] if slopes is None else slopes
    terms = [term for term in panel.terms if term != INTERCEPT]
    if not isinstance(names, list | tuple) or any(name not in terms for name in names):
        raise InputError(f"slopes must be some of the terms {listing(terms)}, not {slopes!r:.60}.")
    if len(set(names)) > MOST_SLOPES:
        raise InputError(f"At most {MOST_SLOPES} terms can have random slopes.")
    if names and panel.groups <= len(set(names)) + 1:
        raise InputError(f"These random slopes need more than {panel.groups} groups.")
    for name in names:
        column = panel.x[:, panel.terms.index(name)]
        if np.array_equal(column, column[panel.starts[panel.group]]):
            raise InputError(f"{name} varies within no group, so a group has no slope in it.")
    return tuple(dict.fromkeys(names))


class SlopesFit(NamedTuple):
    coef: Floats
    cov: Floats
    robust_se: Floats
    group_cov: pd.DataFrame
    loglik: float
    flags: tuple[str, ...]

    def as_fields(self, panel: PanelData) -> dict[str, Any]:
        """Those of a `RandomEffectsFit`."""
        return {
            "coef": panel.series(self.coef),
            "se": panel.series(
                np.sqrt(np.where(self.cov.diagonal() > 0, self.cov.diagonal(), np.nan))
            ),
            "robust_se": panel.series(self.robust_se),
            "cov": pd.DataFrame(self.cov, list(panel.terms), list(panel.terms)),
            "sigma_u": math.sqrt(self.group_cov.to_numpy()[0, 0]),
            "n": len(panel.y),
            "groups": panel.groups,
            "flags": (*panel.flags, *self.flags),
            "group_cov": self.group_cov,
        }


@dataclass(frozen=True)
class _Design:
    """Both kinds of term, made orthogonal and of size 1, which the optimiser needs."""

    x: Floats
    z: Floats
    y: Floats
    starts: NDArray[np.intp]
    to_coef: Floats
    to_effects: Floats
    effects: tuple[str, ...]

    @classmethod
    def of(cls, panel: PanelData, slopes: Sequence[str]) -> Self:
        varying = panel.x[:, [panel.terms.index(name) for name in slopes]]
        x, to_coef = _orthogonal(panel.x)
        z, to_effects = _orthogonal(np.column_stack([np.ones(len(x)), varying]))
        return cls(x, z, panel.y, panel.starts, to_coef, to_effects, (INTERCEPT, *slopes))

    @cached_property
    def group(self) -> NDArray[np.intp]:
        return np.repeat(np.arange(len(self.starts) - 1), np.diff(self.starts))

    @cached_property
    def lower(self) -> tuple[NDArray[np.intp], ...]:
        return np.tril_indices(len(self.effects))

    def by_group(self, rows: Floats) -> Floats:
        return np.asarray(np.add.reduceat(rows, self.starts[:-1]))

    def products(self, first: Floats, second: Floats) -> Floats:
        """(groups, columns of the first, columns of the second)."""
        return self.by_group(first[:, :, None] * second[:, None, :])

    def triangle(self, entries: Floats) -> Floats:
        matrix = np.zeros((len(self.effects),) * 2)
        matrix[self.lower] = entries
        return matrix

    def group_cov(self, triangle: Floats) -> pd.DataFrame:
        root = self.to_effects @ triangle
        return pd.DataFrame(root @ root.T, list(self.effects), list(self.effects))


def _orthogonal(columns: Floats) -> tuple[Floats, Floats]:
    """The new columns, and the matrix that takes their coefficients back to the old ones'."""
    q, upper = np.linalg.qr(columns)
    root = math.sqrt(len(columns))
    return np.asarray(q * root, np.float64), np.asarray(np.linalg.inv(upper) * root, np.float64)


def _flags(triangle: Floats, gradient: Floats) -> tuple[str, ...]:
    raised = {
        SINGULAR: np.linalg.svd(triangle, compute_uv=False).min() < 2e-3,
        _UNSETTLED: np.abs(gradient).max() > 0.05,
    }
    return tuple(flag for flag, is_so in raised.items() if is_so)


def fit_linear(panel: PanelData, slopes: Sequence[str]) -> SlopesFit:
    from scipy import optimize  # slow to import, and seldom needed

    design = _Design.of(panel, slopes)
    n, p = design.x.shape
    plain = design.x.T @ design.y / n
    scale = float(np.std(design.y - design.x @ plain))
    data = np.column_stack([design.x, (design.y - design.x @ plain) / scale])
    data_data = design.products(data, data)
    z_data = design.products(design.z, data)
    z_z = design.products(design.z, design.z)

    def whitened(entries: Floats) -> tuple[Floats, float]:
        """Each group's products of the terms and the outcome, and the log determinant."""
        triangle = design.triangle(entries)
        inner = np.eye(len(triangle)) + triangle.T @ z_z @ triangle
        cross = triangle.T @ z_data
        explained = cross.mT @ np.linalg.solve(inner, cross)
        return data_data - explained, float(np.linalg.slogdet(inner).logabsdet.sum())

    def deviance(entries: Floats) -> float:
        products, of_groups = whitened(entries)
        of_terms = np.linalg.slogdet(products.sum(axis=0)[:p, :p]).logabsdet
        of_errors = np.linalg.slogdet(products.sum(axis=0)).logabsdet - of_terms
        return float(of_groups + of_terms + (n - p) * of_errors)

    start = 0.5 * np.eye(len(design.effects))[design.lower]
    found = optimize.minimize(deviance, start, method="BFGS", jac="3-point", options={"gtol": 1e-4})
    products, _ = whitened(found.x)
    total = products.sum(axis=0)
    coef = np.linalg.solve(total[:p, :p], total[:p, p])
    variance = scale**2 * float(total[p, p] - coef @ total[:p, p]) / (n - p)
    rest = total - products
    without = (np.linalg.pinv(rest[:, :p, :p], hermitian=True) @ rest[:, :p, p:])[..., 0]
    triangle = design.triangle(found.x)
    return SlopesFit(
        coef=design.to_coef @ (plain + scale * coef),
        cov=variance * design.to_coef @ np.linalg.inv(total[:p, :p]) @ design.to_coef.T,
        robust_se=scale * jackknife_se(without @ design.to_coef.T),
        group_cov=design.group_cov(math.sqrt(variance) * triangle),
        loglik=math.nan,
        flags=_flags(triangle, np.asarray(found.jac) / 2),
    )


class _Laplace:
    """Each group's log-likelihood and its gradient. The parameters are the coefficients, and then
    the triangle's entries."""

    def __init__(self, design: _Design) -> None:
        self._design = design
        self._modes = np.zeros((len(design.starts) - 1, len(design.effects)))

    def _height(self, fixed: Floats, loads: Floats, modes: Floats) -> tuple[Floats, Floats]:
        design = self._design
        odds = fixed + np.einsum("ij,ij->i", loads, modes[design.group])
        loglik = design.by_group(design.y * odds - np.logaddexp(0, odds))
        return loglik - (modes**2).sum(axis=1) / 2, odds

    def _at_the_modes(self, fixed: Floats, loads: Floats) -> tuple[Floats, Floats, Floats]:
        """Newton's method for each group. Gives the heights, the chances and the curvatures."""
        design = self._design
        height, odds = self._height(fixed, loads, self._modes)
        for _ in range(_MOST_MODE_STEPS):
            chance = special.expit(odds)
            weighted = loads * (chance * (1 - chance))[:, None]
            curvature = np.eye(loads.shape[1]) + design.products(weighted, loads)
            slope = design.by_group(loads * (design.y - chance)[:, None]) - self._modes
            if np.abs(slope).max() < 1e-8:
                break
            step = np.linalg.solve(curvature, slope[..., None])[..., 0]
            for _ in range(_MOST_MODE_STEPS):
                reached, odds = self._height(fixed, loads, self._modes + step)
                if not (overshot := reached < height - 1e-9).any():
                    break
                step[overshot] /= 2
            self._modes = self._modes + step
            height = reached
        return height, chance, curvature

    def __call__(self, theta: Floats) -> tuple[Floats, Floats]:
        """(groups,) and (groups, parameters)."""
        design = self._design
        group = design.group
        coef, entries = np.split(theta, [design.x.shape[1]])
        loads = design.z @ design.triangle(entries)
        height, chance, curvature = self._at_the_modes(design.x @ coef, loads)
        inverse = np.linalg.inv(curvature)
        residual = design.y - chance
        weight = chance * (1 - chance)
        # The determinant moves with the log-odds, and so with the modes, which move in turn.
        solved = np.einsum("ijk,ik->ij", inverse[group], loads)
        tilt = -weight * (0.5 - chance) * np.einsum("ij,ij->i", loads, solved)
        drift = design.by_group(solved * tilt[:, None])[group]
        by_odds = residual + tilt - weight * np.einsum("ij,ij->i", loads, drift)
        by_loads = by_odds[:, None] * self._modes[group] + residual[:, None] * drift
        by_loads -= weight[:, None] * solved
        rows, columns = design.lower
        by_entries = design.products(design.z, by_loads)[:, rows, columns]
        gradient = np.hstack([design.by_group(design.x * by_odds[:, None]), by_entries])
        return height - np.linalg.slogdet(curvature).logabsdet / 2, gradient


def _climb(design: _Design, start: Floats, weights: Floats, inverse: Floats | None) -> Any:
    from scipy import optimize  # slow to import, and seldom needed

    likelihood = _Laplace(design)

    def cost(theta: Floats) -> tuple[float, Floats]:
        logliks, gradients = likelihood(theta)
        return -float(weights @ logliks), -(weights @ gradients)

    first_guess = np.eye(len(start)) / len(weights) if inverse is None else inverse
    options: Any = {"gtol": 1e-4, "hess_inv0": first_guess}
    return optimize.minimize(cost, start, method="BFGS", jac=True, options=options)


@dataclass(frozen=True)
class SlopesRefit:
    """Refits to resampled groups: the coefficients, and then the intercepts' SD."""

    design: _Design
    theta: Floats
    inverse: Floats
    """Of the information, roughly."""
    uses_blas: ClassVar[bool] = True

    @property
    def y(self) -> Floats:
        return self.design.y

    @property
    def starts(self) -> NDArray[np.intp]:
        return self.design.starts

    @property
    def cost_us(self) -> float:
        return 20_000 + 30 * len(self.design.y)

    def allocate(self, n: int) -> Floats:
        return np.empty((n, self.design.x.shape[1] + 1))

    def fill(self, key: int, first: int, out: Floats) -> None:
        design = self.design
        groups = len(design.starts) - 1
        for replicate, row in enumerate(out, first):
            drawn = replicate_generator(key, replicate).integers(groups, size=groups)
            weights = np.bincount(drawn, minlength=groups).astype(np.float64)
            found = _climb(design, self.theta, weights, self.inverse)
            coef, entries = np.split(found.x, [design.x.shape[1]])
            variance = design.group_cov(design.triangle(entries)).to_numpy()[0, 0]
            is_finite = np.abs(found.jac).max() < 0.05 and np.abs(found.x).max() < 50
            row[:] = (*design.to_coef @ coef, math.sqrt(variance)) if is_finite else np.nan


def fit_logit_with_slopes(
    panel: PanelData, slopes: Sequence[str], coef: Floats, sigma: float
) -> tuple[SlopesFit, SlopesRefit]:
    """Starts from the fit with intercepts alone."""
    design = _Design.of(panel, slopes)
    p = len(coef)
    spreads = np.diag([max(sigma, 0.3), *[0.3] * len(slopes)])
    start = np.concatenate([np.linalg.solve(design.to_coef, coef), spreads[design.lower]])
    found = _climb(design, start, np.ones(panel.groups), None)
    theta = np.asarray(found.x)
    likelihood = _Laplace(design)
    _, scores = likelihood(theta)
    nudges = _NUDGE * np.eye(len(theta))
    changes = [likelihood(theta - nudge)[1] - likelihood(theta + nudge)[1] for nudge in nudges]
    own = np.stack(changes, axis=1) / (2 * _NUDGE)
    own = (own + own.mT) / 2
    information = own.sum(axis=0)
    cov = np.linalg.pinv(information, 1e-7, hermitian=True)[:p, :p]
    # One Newton step for each group that is left out, with the covariance held.
    rest = (information - own)[:, :p, :p]
    shifts = (np.linalg.pinv(rest, hermitian=True) @ scores[:, :p, None])[..., 0]
    triangle = design.triangle(theta[p:])
    fit = SlopesFit(
        coef=design.to_coef @ theta[:p],
        cov=design.to_coef @ cov @ design.to_coef.T,
        robust_se=jackknife_se(shifts @ design.to_coef.T),
        group_cov=design.group_cov(triangle),
        loglik=-float(found.fun),
        flags=_flags(triangle, found.jac),
    )
    variances, axes = np.linalg.eigh(information)
    inverse = (axes / variances.clip(1)) @ axes.T
    return fit, SlopesRefit(design, theta, (inverse + inverse.T) / 2)
