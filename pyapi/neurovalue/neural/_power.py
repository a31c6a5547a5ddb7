"""The power of the two calibrated tests, from their statistics alone. See docs/methods.md.

Both tests see a recording only through the 2 x neurons matrix of linear and square terms. In units
of its noise, that matrix is sqrt(trials) times the neurons' true terms, plus normal noise. So no
spike is simulated, and the cost does not depend on the trials. A symmetric 2 x 2 matrix is held
as its entries (11, 12, 22) along the first axis.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from neurovalue.resampling import replicate_generator
from neurovalue.results import Floats
from neurovalue.stats._pvalues import ALPHA
from neurovalue_core import planning

NULL_DRAWS = 199
_TOO_MANY = round(ALPHA * (1 + NULL_DRAWS))  # null draws that reach a statistic, for it to count
NONLINEAR, BENT = 1, 2
# The real tests estimate their noise, and take the strictest of three nulls. On simulated spikes,
# that made n trials worth about 0.95 (n - 6). bench/calibration_power.py checks it.
EFFICIENCY, LOST_TRIALS = 0.95, 6


def _products(a: Floats, b: Floats) -> Floats:
    """The symmetric part of the outer products of a and b, each (2, ...)."""
    return np.array([a[0] * b[0], (a[0] * b[1] + a[1] * b[0]) / 2, a[1] * b[1]])


def _eigenvalues(matrix: Floats) -> tuple[Floats, Floats]:
    middle = (matrix[0] + matrix[2]) / 2
    radius = np.sqrt(((matrix[0] - matrix[2]) / 2) ** 2 + matrix[1] ** 2)
    return middle - radius, middle + radius


def _wishart(df: NDArray[np.intp], shape: tuple[int, ...], rng: np.random.Generator) -> Floats:
    """Sums of `df` products of standard normal pairs, by Bartlett's decomposition."""
    first, rest = (rng.gamma((df - k).clip(0) / 2, 2, shape) for k in (0, 1))
    cross = rng.standard_normal(shape) * (df > 0)
    return np.array([first, np.sqrt(first) * cross, cross**2 + rest])


@dataclass(frozen=True)
class PowerJob:
    """Each replicate gives (neurons, trials): the sum of NONLINEAR and BENT, as far as found."""

    neurons: NDArray[np.intp]
    trials: NDArray[np.intp]
    bend: float
    explained: float
    together: int
    correlation: float
    efficiency: float
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return 300 + 2 * len(self.neurons) * len(self.trials) + 0.2 * float(self.neurons.max())

    def allocate(self, n: int) -> NDArray[np.uint8]:
        return np.empty((n, len(self.neurons), len(self.trials)), np.uint8)

    def fill(self, key: int, first: int, out: NDArray[np.uint8]) -> None:
        # Equal correlations within sessions leave two kinds of direction among the neurons:
        # each session's mean, which is noisier, and the rest. Arrays are (..., 2 kinds, neurons).
        sessions = -(-self.neurons // self.together)
        size = np.array([sessions, self.neurons - sessions])[..., None]
        shared = 1 + (self.neurons / sessions - 1) * self.correlation
        spread = np.sqrt([shared, np.full(len(shared), 1 - self.correlation)])[..., None]
        trials = self.efficiency * EFFICIENCY * (self.trials - LOST_TRIALS)
        strength = self.explained / (1 - self.explained)
        scale = np.sqrt(strength * np.array([[1 - self.bend], [self.bend]]))

        def sums(a: Floats, b: Floats) -> Floats:
            running = _products(a, b).cumsum(axis=1)
            means = running[:, sessions - 1]
            return np.stack([means, running[:, self.neurons - 1] - means], axis=1)[..., None]

        for replicate, found in enumerate(out, first):
            rng = replicate_generator(key, replicate)
            terms, noise = rng.standard_normal((2, 2, self.neurons.max()))
            terms *= scale
            parts = trials * sums(terms, terms) + spread**2 * sums(noise, noise)
            parts += 2 * np.sqrt(trials) * spread * sums(terms, noise)
            found[:] = self._test(parts, size, spread, rng)

    def _test(
        self, parts: Floats, size: NDArray[np.intp], spread: Floats, rng: np.random.Generator
    ) -> NDArray[np.uint8]:
        observed = parts.sum(axis=1)
        smaller, larger = _eigenvalues(observed)
        angle = np.arctan2(2 * observed[1], observed[0] - observed[2]) / 2
        x, y = np.cos(angle), np.sin(angle)
        along = (parts[0] * x * x + 2 * parts[1] * x * y + parts[2] * y * y).clip(0)
        straight = np.sqrt(along * (1 - self.neurons[:, None] / larger).clip(0))

        shape = (2, len(self.neurons), NULL_DRAWS)
        beside = spread * (size > 0) * rng.standard_normal((2, *shape))
        noise = np.square(spread) * _wishart(size - 1, shape, rng) + _products(beside, beside)
        noise = noise.sum(axis=1)
        nonlinear = (noise[2, :, None] >= observed[2, ..., None]).sum(axis=-1) < _TOO_MANY
        straight, smaller = np.ascontiguousarray(straight), np.ascontiguousarray(smaller)
        bent = planning.bends_reached(noise, beside, straight, smaller, _TOO_MANY) < _TOO_MANY
        return np.asarray(NONLINEAR * nonlinear + BENT * bent, np.uint8)
