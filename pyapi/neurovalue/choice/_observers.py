"""Simulated people who choose by a probit curve, for the simulator and for planning."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from neurovalue._checks import real_number
from neurovalue._results import Floats, result
from neurovalue.choice._probit import Z75, curve

SHOWINGS = 2
"""Of each pair in a block: once each way round."""


@result
class ObserverPopulation:
    bias: float = -0.38
    """The mean point of equivalence, which is normal."""
    bias_sd: float = 0.4
    threshold: float = 0.3
    """The median threshold, which is log-normal."""
    threshold_sd: float = 0.5
    """Of its logarithm."""
    lapse: float = 0.0

    @classmethod
    def checked(
        cls, bias: float, bias_sd: float, threshold: float, threshold_sd: float, lapse: float
    ) -> Self:
        return cls(
            bias=real_number("bias, an EV-ratio,", bias, -2, 2),
            bias_sd=real_number("bias_sd", bias_sd, 0, 2),
            threshold=real_number("threshold, an EV-ratio,", threshold, 0.001, 10),
            threshold_sd=real_number("threshold_sd", threshold_sd, 0, 3),
            lapse=real_number("lapse, a share,", lapse, 0, 1),
        )

    def draw(self, n: int, shift: ArrayLike, factor: ArrayLike, rng: np.random.Generator) -> Floats:
        """Points of equivalence, plus `shift`, and thresholds, times `factor`, as (n, 2)."""
        normal = rng.standard_normal((n, 2))
        point = self.bias + self.bias_sd * normal[:, 0]
        threshold = self.threshold * np.exp(self.threshold_sd * normal[:, 1])
        return np.column_stack([np.add(point, shift), np.multiply(threshold, factor)])

    def chances(self, people: Floats, ratio: Floats) -> Floats:
        """Of choosing the likelier prospect (people, ratios)."""
        slope = Z75 / people[:, 1:]
        return curve(ratio, -slope * people[:, :1], slope, self.lapse)
