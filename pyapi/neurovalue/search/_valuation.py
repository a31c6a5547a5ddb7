"""A table's offers, and what they are worth to each person."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from neurovalue._errors import InputError
from neurovalue._wording import listing
from neurovalue.search._attributes import Attributes, read_attributes, terms_of
from neurovalue.search._chooser import Chooser
from neurovalue.search._look_table import offer_codes
from neurovalue.search._offers import Offers
from neurovalue.search._subjective import Subjective, fit_subjective, levels_of
from neurovalue.stats._outliers import outlying_values
from neurovalue.tables import Table


@dataclass(frozen=True)
class Valuation:
    offers: Offers
    never_chosen: tuple[str, ...]
    """Labels that count as unavailable."""
    subjective: Subjective | None
    """Without attributes, it is a curve in `value`, which serves the placebo and the rules."""
    chooser: Chooser | None
    """With attributes."""

    @classmethod
    def of(cls, table: Table, names: Sequence[str]) -> Self:
        offers = Offers.of(table)
        shunned = offers.never_chosen()
        never_chosen = tuple(offers.label.names[code] for code in shunned)
        offers = offers.with_unavailable(shunned)
        value = table.numbers["value"][offers.row] if table.has("value") else None
        if not names and value is not None:
            terms = terms_of(Attributes({"value": value}, {}), None)
            return cls(offers, never_chosen, fit_subjective(offers, terms), None)
        attributes = read_attributes(table, names, offers)
        subjective = fit_subjective(offers, terms_of(attributes, value))
        identity = attributes.identity().astype(np.float64)
        if subjective is None or np.array_equal(offers.highest(identity), offers.lowest(identity)):
            raise InputError(
                f"{table.source}: no trial has two offers that could be chosen and that differ in "
                f"{listing(names, 'or')}, so nothing shows what is valued."
            )
        return cls(offers, never_chosen, subjective, Chooser(offers, attributes, subjective))

    @property
    def identity(self) -> tuple[object, ...]:
        """What a checkpoint must know beyond the table's roles."""
        if self.chooser is None:
            return ()
        attributes = self.chooser.attributes
        return attributes.identity(), *attributes.numbers.values()

    @property
    def flags(self) -> list[str]:
        numbers = self.chooser.attributes.numbers if self.chooser else {}
        cautions = {name: outlying_values(x)[1] for name, x in numbers.items()}
        return [f"In the attribute {name}: {text}" for name, text in cautions.items() if text]

    def with_values(self, table: Table) -> Table:
        """The table, with the group's fitted value from 0 to 1 if it has no value of its own."""
        if table.has("value") or self.subjective is None:
            return table
        utility = self.subjective.terms @ self.subjective.weights.group
        offer = offer_codes(table)
        by_code = np.empty(len(utility))
        by_code[offer[self.offers.row]] = levels_of(self.offers, utility).level
        table = replace(table, numbers={**table.numbers, "value": by_code[offer].round(9)})
        return table.noted(
            "There is no value column, so the published analyses use the group's fitted value, "
            "from 0 to 1."
        )
