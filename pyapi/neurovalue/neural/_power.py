"""The power of the two calibrated tests, from their statistics alone. See docs/methods.md.

Both tests see a recording only through the neurons' scores for each degree of value. Once the noise
is whitened, a score is sqrt(trials) times the neuron's true term, plus standard normal noise. So no
spike is simulated, and the cost does not depend on the trials. The true terms are linear and
quadratic, and the higher degrees hold noise alone.
"""

from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.neural._calibrated.statistic import DEGREES, combined
from neurovalue.resampling import replicate_generator
from neurovalue.stats._pvalues import ALPHA

NULL_DRAWS = 199
_TOO_MANY = round(ALPHA * (1 + NULL_DRAWS))  # null draws that reach a statistic, for it to count
NONLINEAR = 1
BENT = 2
# The real tests estimate their noise, and take the stricter of two nulls. On simulated spikes,
# that made n trials worth about 0.95 (n - 6). bench/calibration_power.py checks it.
EFFICIENCY = 0.95
LOST_TRIALS = 6


class _Gram(NamedTuple):
    """Sums over neurons of the products of their linear and quadratic scores."""

    linear: Floats
    cross: Floats
    quadratic: Floats

    @property
    def off_line(self) -> Floats:
        """The smaller eigenvalue: what is left once values are spaced to fit the best line."""
        middle = (self.linear + self.quadratic) / 2
        radius = np.sqrt(((self.linear - self.quadratic) / 2) ** 2 + self.cross**2)
        return np.asarray(middle - radius)


def _products(first: Floats, second: Floats) -> Floats:
    """The entries of a `_Gram`, neuron by neuron, from scores (linear or quadratic, ...)."""
    cross = (first[0] * second[1] + first[1] * second[0]) / 2
    return np.array([first[0] * second[0], cross, first[1] * second[1]])


def _is_significant(
    quadratic: Floats, df: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.bool_]:
    """Whether a test finds these sums of squared scores (sizes, trials), with `df` (sizes,)."""
    df = df[:, None, None]
    draws = rng.chisquare(df, (len(df), 1 + NULL_DRAWS, DEGREES))
    null = draws[:, 1:].cumsum(axis=-1)
    higher_degrees = draws[:, :1].cumsum(axis=-1) - draws[:, :1, :1]
    centre = df * np.arange(1.0, DEGREES + 1)
    spread = np.sqrt(2 * centre)
    critical = np.sort(combined(null, centre, spread))[:, [-_TOO_MANY]]
    return np.asarray(combined(quadratic[..., None] + higher_degrees, centre, spread) > critical)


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
    paths: int
    """The levels of `within`, which share the trials equally."""
    uses_blas: ClassVar[bool] = False
    draws_version: ClassVar[int] = 2

    @property
    def cost_us(self) -> float:
        return 200 + 50 * len(self.neurons) + 0.2 * self.paths * float(self.neurons.max())

    def allocate(self, n: int) -> NDArray[np.uint8]:
        return np.empty((n, len(self.neurons), len(self.trials)), np.uint8)

    def fill(self, key: int, first: int, out: NDArray[np.uint8]) -> None:
        for replicate, found in enumerate(out, first):
            rng = replicate_generator(key, replicate)
            gram = self._gram(rng)
            scores = self.paths * self.neurons
            nonlinear = _is_significant(gram.quadratic.sum(axis=0), scores, rng)
            bent = _is_significant(gram.off_line.sum(axis=0), scores - self.paths, rng)
            found[:] = NONLINEAR * nonlinear + BENT * bent

    def _gram(self, rng: np.random.Generator) -> _Gram:
        """Of one study. Each entry is (paths, neurons, trials).

        Equal correlations within sessions leave two kinds of direction among the neurons: each
        session's mean, which is noisier, and the rest. Whitening divides each by its own noise.
        """
        sessions = -(-self.neurons // self.together)
        mean_variance = 1 + (self.neurons / sessions - 1) * self.correlation
        other_variance = 1 - self.correlation

        def whitened_sums(first: Floats, second: Floats, power: float) -> Floats:
            running = _products(first, second).cumsum(axis=-1)
            means = running[..., sessions - 1]
            others = running[..., self.neurons - 1] - means
            return np.asarray(means / mean_variance**power + others / other_variance**power)

        terms, noise = rng.standard_normal((2, 2, self.paths, self.neurons.max()))
        strength = self.explained / (1 - self.explained)
        terms *= np.sqrt(strength * np.array([1 - self.bend, self.bend]))[:, None, None]
        trials = self.efficiency * EFFICIENCY * (self.trials / self.paths - LOST_TRIALS).clip(0)
        entries = trials * whitened_sums(terms, terms, 1)[..., None]
        entries += 2 * np.sqrt(trials) * whitened_sums(terms, noise, 0.5)[..., None]
        entries += whitened_sums(noise, noise, 0)[..., None]
        return _Gram(*entries)
