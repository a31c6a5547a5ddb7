"""What people value in the offers' attributes, and how two offers compare by that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import special

from neurovalue._results import Floats, result
from neurovalue.search._attributes import Attributes, standardised
from neurovalue.search._offers import LEAST_UNITS, Offers
from neurovalue.search._subjective import Subjective, within_trials
from neurovalue.search._trials import Mask
from neurovalue.stats._means import Estimate, t_estimate
from neurovalue.tables._codes import Codes

_CLEARLY_WORSE = -2  # standard errors


@result
class AttributeWeight:
    """A straight summary of the fitted values, in log-odds, the other attributes held equal."""

    term: str
    """A number, for one unit of it, or a kind against the first."""
    group: Estimate
    people: Mapping[str, float]


@dataclass(frozen=True)
class Chooser:
    offers: Offers
    attributes: Attributes
    subjective: Subjective

    @cached_property
    def weights(self) -> tuple[AttributeWeight, ...]:
        """The numbers are first."""
        columns = dict(self.attributes.numbers)
        for name, kind in self.attributes.kinds.items():
            first, *others = np.unique(kind.codes)
            for level in others:
                term = f"{name}: {kind.names[level]} against {kind.names[first]}"
                columns[term] = 1.0 * (kind.codes == level)
        rivals = self.offers.rivals()
        straight = within_trials(rivals, np.column_stack([*map(standardised, columns.values())]))
        curved = within_trials(rivals, self.subjective.terms)
        by_column = np.linalg.lstsq(straight, curved, 1e-9)[0]
        fitted = self.subjective.weights
        names = self.offers.people
        df = len(names) - 1 if len(names) >= LEAST_UNITS else math.inf
        found = []
        for (term, column), standard in zip(columns.items(), by_column, strict=True):
            to_slope = standard / column.std()
            error = math.sqrt(to_slope @ fitted.group_covariance @ to_slope)
            group = t_estimate(float(to_slope @ fitted.group), error, len(names), df)
            own = dict(zip(names, (fitted.own @ to_slope).tolist(), strict=True))
            found.append(AttributeWeight(term=term, group=group, people=own))
        return tuple(found)

    @cached_property
    def _merits(self) -> Floats:
        """(offers, numbers), standardised. More is better, unless value clearly falls with it."""
        merits = np.empty((len(self.offers.trial), len(self.attributes.numbers)))
        numbers = self.attributes.numbers.values()
        for merit, x, weight in zip(merits.T, numbers, self.weights, strict=False):
            is_worse = weight.group.mean < _CLEARLY_WORSE * weight.group.standard_error
            merit[:] = -standardised(x) if is_worse else standardised(x)
        return merits

    def lead(self, first: Codes, other: Codes) -> Floats:
        """(pairs, numeric attributes): how much better the first is, in standard deviations."""
        return np.asarray(self._merits[first] - self._merits[other])

    def same_kind(self, first: Codes, other: Codes) -> Mask:
        alike = np.ones(len(first), np.bool_)
        for kind in self.attributes.kinds.values():
            alike &= kind.codes[first] == kind.codes[other]
        return alike

    def dominates(self, first: Codes, other: Codes) -> Mask:
        """Of the same kind, better in some number, and worse in none."""
        lead = self.lead(first, other)
        is_better = (lead >= 0).all(axis=1) & (lead > 0).any(axis=1)
        return np.asarray(is_better & self.same_kind(first, other))

    def chance(self, first: Codes, other: Codes) -> Floats:
        """Of the first, if one of the two is chosen."""
        return np.asarray(special.expit(self._log_odds(first, other)))

    def _log_odds(self, first: Codes, other: Codes) -> Floats:
        return np.asarray(self.subjective.utility[first] - self.subjective.utility[other])

    def doubts(self, first: Codes, other: Codes) -> Floats:
        """(pairs, columns): every way in which an error in the fit could move that chance.

        With these held equal, a test carries the fit's uncertainty. The last columns allow for
        lapses, and for choices that are surer between like offers than between unlike ones.
        """
        chance = self.chance(first, other)
        steepness = (chance * (1 - chance))[:, None]
        terms = self.subjective.terms
        by_term = steepness * (terms[first] - terms[other])
        if (people := len(self.offers.people)) < LEAST_UNITS:
            person = self.offers.person[self.offers.trial[first]]
            by_term = np.hstack([by_term * (person == each)[:, None] for each in range(people)])
        by_scale = steepness[:, 0] * self._log_odds(first, other)
        distance = np.linalg.norm(self.lead(first, other), axis=1)
        return np.column_stack([by_term, chance - 0.5, by_scale, by_scale * distance])
