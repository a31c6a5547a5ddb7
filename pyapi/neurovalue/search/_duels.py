"""Pairs of offers in their contexts, and the removal of their confounds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from neurovalue._results import Floats
from neurovalue.search._offers import Offers
from neurovalue.search._trials import Mask
from neurovalue.tables._codes import Codes, combine


@dataclass(frozen=True)
class Duels:
    """A row for each pair of offers between which the choice is followed."""

    trial: Codes
    first: Codes
    other: Codes
    """With `first`, the two offers. The outcome is whether the first was chosen."""
    context: Floats
    """What may sway that."""
    confounds: Floats
    """(rows, columns)."""
    stratum: Codes | None
    """Each has a constant of its own."""
    expected: Floats
    """The outcome's chance by the fitted subjective values, or 0 without them."""
    identity: Codes
    """(offers,): the same for offers that are alike."""

    @cached_property
    def item(self) -> Codes:
        """One code wherever the same two offers meet, in either order."""
        pair = np.sort([self.identity[self.first], self.identity[self.other]], axis=0)
        return combine(*pair)

    @cached_property
    def side(self) -> Floats:
        """1 or -1, by that order."""
        return np.where(self.identity[self.first] > self.identity[self.other], 1.0, -1.0)

    def decided(self, offers: Offers) -> Mask:
        return np.asarray(offers.chosen[self.first] | offers.chosen[self.other])

    def freeing(self, weights: Floats) -> "Freeing":
        """For least squares with these weights (rows,)."""
        unfitted = Freeing(self.stratum, weights, basis=self.confounds)
        confounds = unfitted.centred(self.confounds)
        gram = (confounds.T * weights) @ confounds
        size = np.sqrt(gram.diagonal()).clip(1e-6)
        variances, axes = np.linalg.eigh(gram / np.outer(size, size))
        kept = variances > 1e-10
        to_basis = axes[:, kept] / np.sqrt(variances[kept]) / size[:, None]
        return replace(unfitted, basis=confounds @ to_basis)


@dataclass(frozen=True)
class Freeing:
    """Takes the strata and the confounds out of columns (rows, some)."""

    stratum: Codes | None
    weights: Floats
    basis: Floats
    """(rows, rank): of the confounds within strata, orthonormal under the weights."""

    def centred(self, columns: Floats) -> Floats:
        if self.stratum is None:
            return columns
        totals = np.bincount(self.stratum, self.weights).clip(1e-300)
        sums = np.transpose([np.bincount(self.stratum, self.weights * each) for each in columns.T])
        return np.asarray(columns - (sums / totals[:, None])[self.stratum])

    def __call__(self, columns: Floats) -> Floats:
        centred = self.centred(columns)
        return np.asarray(centred - self.basis @ ((self.basis.T * self.weights) @ centred))
