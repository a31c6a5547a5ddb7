"""Split-half reliability: do two halves of the trials put people in the same order?"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.choice._probit import Lapse, scores
from neurovalue.resampling import Resampler, replicate_generator
from neurovalue.stats._means import known_mean
from neurovalue.stats._ranks import spearman

SPLITS = 50
LEAST_PEOPLE = 8


@result
class SplitHalf:
    halves: float
    """The rank correlation between the halves, averaged over random splits."""
    reliability: float
    """That of the whole session, by the Spearman-Brown formula. It is not less than 0."""
    interval: tuple[float, float]


@result
class Reliability:
    people: int
    splits: int
    point_of_equivalence: SplitHalf
    threshold: SplitHalf


@dataclass(frozen=True)
class _SplitJob:
    ratio: Floats
    trials: Floats
    yes: Floats
    lapse: Lapse
    uses_blas: ClassVar[bool] = False

    @property
    def cost_us(self) -> float:
        return 200 + self.yes.size * (10 if self.lapse else 0.6)

    def allocate(self, n: int) -> Floats:
        return np.empty((n, 2, 2))

    def fill(self, key: int, first: int, out: Floats) -> None:
        trials = self.trials.astype(np.int64)
        yes = self.yes.astype(np.int64)
        for replicate, row in enumerate(out, first):
            rng = replicate_generator(key, replicate)
            half = np.diff(
                (trials.cumsum(axis=1) + rng.integers(2, size=(len(yes), 1))) // 2, prepend=0
            )
            drawn = rng.hypergeometric(yes, trials - yes, half)
            a = scores(self.ratio, half, drawn, self.lapse)
            b = scores(self.ratio, trials - half, yes - drawn, self.lapse)
            row[:] = [spearman(*both) for both in zip(a.T, b.T, strict=True)]


def reliability(
    ratio: Floats, trials: Floats, yes: Floats, lapse: Lapse, resampler: Resampler
) -> Reliability | None:
    """For counts (people, ratios). Each person's trials at each ratio are halved at random."""
    if len(yes) < LEAST_PEOPLE:
        return None
    splits = resampler.run(_SplitJob(ratio, trials, yes, lapse), SPLITS, "split halves")
    point, threshold = (_split_half(*row) for row in known_mean(splits).tolist())
    return Reliability(
        people=len(yes), splits=SPLITS, point_of_equivalence=point, threshold=threshold
    )


def _split_half(halves: float, people: float) -> SplitHalf:
    """The interval is by Fisher's z, with Bonett and Wright's variance for a rank correlation."""
    if people < 4 or math.isnan(halves):
        return SplitHalf(halves=math.nan, reliability=math.nan, interval=(math.nan, math.nan))
    z = math.atanh(min(max(halves, -0.999999), 0.999999))
    margin = 1.96 * math.sqrt((1 + halves**2 / 2) / (people - 3))
    low, whole, high = (max(math.tanh(z + step), 0) for step in (-margin, 0, margin))
    return SplitHalf(
        halves=halves,
        reliability=2 * whole / (1 + whole),
        interval=(2 * low / (1 + low), 2 * high / (1 + high)),
    )
