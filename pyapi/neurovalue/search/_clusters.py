"""The standard error of a context effect, where rows may err together."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from neurovalue._results import Floats
from neurovalue.search._duels import Duels, Freeing
from neurovalue.search._offers import Offers
from neurovalue.stats._means import effective_number
from neurovalue.tables._codes import Codes, combine, distinct, first_rows

_MOST_LEVERAGE = 0.75
_LEAST_QUIRKS = -0.15  # of the units' variance
_MANY_PAIRS = 20


class Slope(NamedTuple):
    slope: float
    standard_error: float
    df: float


@dataclass(frozen=True)
class Quirks:
    """What the model misses about a pair of offers, for everybody alike.

    People often all meet the same pairs, and their spread does not show such an error. Its size is
    the mean product of different units' residuals for that pair.
    """

    item: Codes
    side: Floats
    cell: Codes
    """A unit's rows of one item."""
    item_weights: Floats
    cell_weights: Floats
    """Both are (estimates, ...). Where few pairs decide, a second estimate pools all pairs."""
    df: float

    @classmethod
    def of(cls, duels: Duels, unit: Codes, freeing: Freeing, context: Floats) -> Self | None:
        """None if no two units share a pair."""
        item = duels.item
        cell = combine(unit, item)
        if distinct(cell) == distinct(item):
            return None
        item_of_cell = item[first_rows(cell)]
        used = freeing.weights

        def between_cells(numbers: Floats) -> Floats:
            within = np.bincount(item_of_cell, np.bincount(cell, numbers) ** 2)
            return np.asarray(np.bincount(item, numbers) ** 2 - within)

        exposure = between_cells(duels.side * context).clip(0) / (context @ context) ** 2
        df = max(effective_number(exposure) - 1, 1)
        meetings = between_cells(used).clip(1)
        weights = (exposure / meetings)[None]
        if df < _MANY_PAIRS:
            pooled = np.full(len(meetings), exposure.sum() / meetings.sum())
            weights = np.vstack([weights, pooled])
        model = np.column_stack([freeing.basis, context / np.linalg.norm(context)])
        sums = np.array([np.bincount(item, column * used * duels.side) for column in model.T])
        leverage = (sums**2).sum(axis=0) / np.bincount(item, used).clip(1)
        return cls(
            item=item,
            side=duels.side,
            cell=cell,
            item_weights=weights / (1 - leverage.clip(0, _MOST_LEVERAGE)),
            cell_weights=weights[:, item_of_cell],
            df=df,
        )

    def variance(self, residuals: Floats, of_units: float) -> float:
        """What they add to the slope's. With many pairs, a floor of 0 would be too cautious."""
        errors = self.side * residuals
        by_item = self.item_weights @ np.bincount(self.item, errors) ** 2
        estimates = by_item - self.cell_weights @ np.bincount(self.cell, errors) ** 2
        floor = 0 if self.df < _MANY_PAIRS else _LEAST_QUIRKS * of_units
        return max(float(estimates.max()), floor)


@dataclass(frozen=True)
class Clusters:
    """The rows that may err together: those of one unit, and those of one pair of offers."""

    name: str
    unit: Codes
    factor: float
    """Makes up for what the fit takes from the residuals."""
    df: float
    quirks: Quirks | None

    @classmethod
    def of(cls, offers: Offers, duels: Duels, freeing: Freeing, context: Floats, free: int) -> Self:
        """`context` is freed of the confounds, and 0 in the rows that do not count."""
        name, unit = offers.units(duels.trial)
        rows = freeing.weights.sum() if name == "trial" else free + freeing.basis.shape[1]
        df = effective_number(np.bincount(unit, context**2)) - 1
        return cls(name, unit, rows / free, df, Quirks.of(duels, unit, freeing, context))

    def slope(self, context: Floats, outcome: Floats) -> Slope:
        """From residuals, which are 0 in the rows that do not count."""
        spread = np.bincount(self.unit, context * context)
        product = np.bincount(self.unit, context * outcome)
        total = spread.sum()
        slope = float(product.sum() / total)
        shifts = (product - slope * spread) / (total - spread)  # from leaving out each unit
        of_units = float(shifts @ shifts * (1 - 1 / len(shifts)) * self.factor)
        if self.quirks is None or not of_units:
            return Slope(slope, math.sqrt(of_units), self.df)
        of_quirks = self.quirks.variance(outcome - slope * context, of_units)
        variance = of_units + of_quirks
        df = variance**2 / (of_units**2 / self.df + max(of_quirks, 0) ** 2 / self.quirks.df)
        return Slope(slope, math.sqrt(variance), self.df if of_quirks <= 0 else min(df, self.df))
