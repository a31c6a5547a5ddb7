"""How numbers are put into sentences, for verdicts, figures, reports and the terminal alike."""

import math
import re
from collections.abc import Mapping, Sequence


def number(x: float) -> str:
    """Three significant digits, with a true minus sign."""
    if math.isnan(x):
        return "n/a"
    return (f"{x:,.0f}" if 999.5 <= abs(x) < 1e7 else f"{x + 0:.3g}").replace("-", "\N{MINUS SIGN}")


def fixed(x: float, decimals: int) -> str:
    """For numbers of which only differences matter."""
    return "n/a" if math.isnan(x) else f"{x:z.{decimals}f}".replace("-", "\N{MINUS SIGN}")


def limits(ends: tuple[float, float]) -> str:
    """An interval, of which an end without a limit is NaN."""
    low, high = ends
    if math.isnan(low):
        return "n/a" if math.isnan(high) else f"up to {number(high)}"
    return f"from {number(low)} up" if math.isnan(high) else f"{number(low)} to {number(high)}"


def people(n: int) -> str:
    return "1 person" if n == 1 else f"{n:,} people"


def percent(share: float) -> str:
    if math.isnan(share):
        return "n/a"
    if 0 < share < 0.00095:
        return f"{100 * share:.1g}%" if share > 1e-6 else "0.0%"
    return f"{share:.1%}" if 0 < share < 0.0995 else f"{share:z.0%}".replace("-", "\N{MINUS SIGN}")


def pvalue(p: float) -> str:
    """Two significant digits, or more where two would hide that p is above 0.05."""
    if math.isnan(p):
        return "n/a"
    if p < 1e-10:
        return "< 1e-10"
    return f"{p:.4g}" if 0.05 < p < 0.0505 else f"{float(f'{p:.2g}'):g}"


def p_equals(p: float) -> str:
    text = pvalue(p)
    return f"p {text}" if text.startswith("<") else f"p = {text}"


def sampled_p(p: float, error: float) -> str:
    return f"{p_equals(p)}, Monte Carlo error {pvalue(error) if error else 0}"


def counted(n: int, noun: str) -> str:
    return f"{n:,} {noun}" + ("" if n == 1 else "s")


def printable(text: str) -> str:
    """A user's text with control characters escaped, so that it cannot act on a terminal."""
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def natural(name: object) -> tuple[str, str]:
    """A key for sorting, that puts unit2 before unit10."""
    if (text := str(name)).isdigit():
        return text.zfill(24), text
    return re.sub(r"\d+", lambda digits: digits[0].zfill(24), text), text


def without_digits(name: str) -> str:
    """The form that trial_7 and trial_12 have in common."""
    return re.sub(r"\d+", "#", name)


def listing(items: Sequence[str], last: str = "and", most: int = 8) -> str:
    """As in "a, b and c". Beyond the `most`, they are counted."""
    if len(items) > most:
        return f"{', '.join(items[:most])} {last} {len(items) - most:,} more"
    if len(items) < 2:
        return "".join(items)
    return f"{', '.join(items[:-1])} {last} {items[-1]}"


def split_condition(key: str) -> tuple[str, str]:
    """The column and the sign of a key of `where`, such as "age>=". Without a sign, it is =."""
    for sign in ("!=", "<=", ">=", "<", ">"):
        if key.rstrip().endswith(sign):
            return key.rstrip().removesuffix(sign).strip(), sign
    return key, "="


def conditions(where: Mapping[str, Sequence[str]]) -> list[str]:
    """Each in words, as in "look is 1 or 2"."""
    words = {"=": "is", "!=": "is not", "<": "is below", ">": "is above"}
    words |= {"<=": "is at most", ">=": "is at least"}
    said = []
    for key, values in where.items():
        name, sign = split_condition(key)
        said.append(f"{name} {words[sign]} {' or '.join(values)}")
    return said


def kind_of(flag: str) -> str:
    """The words with which a flag opens, as in "Separation"."""
    return flag.partition(":")[0]
