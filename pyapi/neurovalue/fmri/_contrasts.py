"""Contrasts as people type them: a sum of terms, each with an optional factor."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from neurovalue._errors import InputError
from neurovalue.tables._sheet import listed, quoted

OWN_MODEL = "own"
_LEAD = re.compile(r"\s*([-+−]?)\s*(?:(\d+\.?\d*|\.\d+)\s*\*\s*)?")
_MODULATOR = re.compile(r":(\w+)")


@dataclass(frozen=True)
class Contrast:
    model: str
    weights: Mapping[str, float]
    """For each term: a kind of event, or KIND:COLUMN for its slope on a column."""
    title: str = ""

    @property
    def expression(self) -> str:
        parts = []
        for term, weight in self.weights.items():
            sign = "-" if weight < 0 else "+"
            factor = "" if abs(weight) == 1 else f"{abs(weight):g}*"
            parts.append(f"{sign} {factor}{term}")
        return " ".join(parts).removeprefix("+ ")


def columns_named(expression: str) -> set[str]:
    """Those that its terms may use as modulators."""
    return set(_MODULATOR.findall(expression))


def _fault(rest: str, kinds: Collection[str]) -> str:
    if (slope := re.match(r"(.+?):(\w+)", rest)) and slope[1] in kinds:
        return (
            f"needs a column {quoted(slope[2])} with numbers in the events, other than onset and "
            "duration."
        )
    return (
        f"cannot be read from {quoted(rest)} on: that is an empty condition, or not a plain sum. "
        f"The events have {listed(sorted(kinds))}. Write a sum such as 'a - 0.5*b - 0.5*c', "
        "without brackets, and a:NAME for the slope of a on the column NAME."
    )


def parse(expression: str, kinds: Collection[str], columns: Collection[str]) -> Contrast:
    """Terms are matched against what the events hold, so a name may have spaces and hyphens."""
    known = [*kinds, *(f"{kind}:{column}" for kind in kinds for column in columns)]
    names = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    term = re.compile(rf"({names})(?=\s*(?:[-+−]|$))")
    text = expression.strip()
    at = 0
    weights: dict[str, float] = {}
    while at < len(text) or not weights:
        lead = _LEAD.match(text, at)
        assert lead
        if not (found := term.match(text, lead.end())):
            raise InputError(f"The contrast {quoted(text)} {_fault(text[lead.end() :], kinds)}")
        weight = float(lead[2] or 1) * (-1 if lead[1] in ("-", "−") else 1)
        weights[found[1]] = weights.get(found[1], 0) + weight
        at = found.end()
    if not (weights := {name: weight for name, weight in weights.items() if weight}):
        raise InputError(f"The contrast {quoted(text)} is zero: its terms cancel.")
    return Contrast(OWN_MODEL, weights)
