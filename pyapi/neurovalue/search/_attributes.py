"""The offers' attributes, and the terms from which a subjective value is made of them."""

import itertools
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from neurovalue._errors import InputError
from neurovalue._results import Floats
from neurovalue._spelling import option
from neurovalue.search._look_table import offer_codes
from neurovalue.search._offers import Offers
from neurovalue.tables import Labels, Table
from neurovalue.tables._codes import Codes, combine, distinct, first_rows
from neurovalue.tables._further import Further, further_column, role_of
from neurovalue.tables._sheet import quoted

MOST_ATTRIBUTES = 8
MOST_KINDS = 100
_AMOUNT = re.compile(r"-?([$£€¥]?)\s*-?\d[\d.,]*\s*(\D*)")
_FEW_KINDS = 6  # up to this many, each kind has its own curve in every number
_FEW_NUMBERS = 3  # up to this many, their products are of the third degree


@dataclass(frozen=True)
class Attributes:
    """Each array is (offers,)."""

    numbers: Mapping[str, Floats]
    kinds: Mapping[str, Labels]

    def identity(self) -> Codes:
        """One code for the offers that are alike in every attribute."""
        levels = [np.unique(x, return_inverse=True)[1] for x in self.numbers.values()]
        return combine(*levels, *(kind.codes for kind in self.kinds.values()))


def changes_between_looks(table: Table, column: Further) -> Codes:
    """The rows in which an offer's cell is not as at its first look."""
    cells = column.codes if isinstance(column, Labels) else column
    offer = offer_codes(table)
    return np.flatnonzero(cells != cells[first_rows(offer)[offer]])


def read_attributes(table: Table, names: Sequence[str], offers: Offers) -> Attributes:
    """For a table from `check_looks`, in which none of them is missing."""
    numbers = {}
    kinds = {}
    for name in names:
        if (role := role_of(table, name)) not in (None, "value", "offer"):
            raise InputError(f"{quoted(name)} is the column for {role}, and not an attribute.")
        column = further_column(table, name)
        if len(changed := changes_between_looks(table, column)):
            raise InputError(
                f"{table.place(int(changed[0]))}: this offer had another {quoted(name)} at its "
                "first look. An attribute belongs to the offer, and is the same at every look."
            )
        if isinstance(column, Labels):
            _refuse_units(name, column.names)
            kinds[name] = Labels(column.codes[offers.row], column.names)
            levels = distinct(kinds[name].codes)
            if levels > MOST_KINDS:
                raise InputError(
                    f"The attribute {quoted(name)} has {levels:,} kinds, and the limit is "
                    f"{MOST_KINDS}. Group them, or give each one's rating as a number."
                )
        else:
            numbers[name] = column[offers.row]
            levels = len(np.unique(numbers[name]))
        if levels < 2:
            raise InputError(
                f"Every offer has the same {quoted(name)}. Leave it out of {option('attributes')}."
            )
    return Attributes(numbers, kinds)


def _refuse_units(name: str, levels: Sequence[str]) -> None:
    """As kinds, amounts such as 75% or $10 would have no order."""
    amounts = [_AMOUNT.fullmatch(level) for level in levels]
    if all(amounts) and len({(each[1], each[2]) for each in amounts if each}) == 1:
        raise InputError(
            f"The attribute {quoted(name)} holds numbers with a unit, such as {quoted(levels[0])}. "
            "Give them as plain numbers."
        )


def terms_of(attributes: Attributes, value: Floats | None) -> Floats:
    """(offers, terms): a smooth curve in each number, a level for each kind, and their products.

    A given `value` is a term too, so the fit is never worse than that.
    """
    scaled = [standardised(x) for x in attributes.numbers.values()]
    terms = [term for x in attributes.numbers.values() for term in _curve(x)]
    for x, y in itertools.combinations(scaled, 2):
        terms.append(x * y)
        if len(scaled) <= _FEW_NUMBERS:
            terms += [x * x * y, x * y * y]
    for kind in attributes.kinds.values():
        levels = [1.0 * (kind.codes == level) for level in np.unique(kind.codes)[1:]]
        terms += levels
        if len(levels) < _FEW_KINDS:
            terms += [level * x**power for level in levels for x in scaled for power in (1, 2)]
    if value is not None:
        terms.append(value)
    return np.column_stack([standardised(term) for term in terms])


def _curve(x: Floats) -> list[Floats]:
    """A cubic, a term that is steep near the least, and a kink at 0 if there are losses."""
    scaled = standardised(x)
    steep = np.log(x) if x.min() > 0 else np.sqrt(x - x.min())
    terms = [scaled, scaled**2, scaled**3, steep]
    if x.min() < 0 < x.max():
        terms.append(np.maximum(x, 0))
    return terms


def standardised(x: Floats) -> Floats:
    centred = x - x.mean()
    size = np.abs(centred).max()
    if size == 0:
        return np.zeros(len(x))
    return np.asarray(centred / (size * (centred / size).std()))
