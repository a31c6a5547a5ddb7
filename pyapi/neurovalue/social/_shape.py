"""Terms that let the response to the scores take any shape that both games share.

The games pay differently: a skill game gives 0 or about 7, and a luck game 0 to 6. So with straight
lines alone, a bend that is common to both looks like a difference between them.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.stats._bins import quantile_edges
from neurovalue.tables._codes import Codes

_MOST_LEVELS = 10
_LEAST_PEOPLE = 3


def shape_terms(
    score: Floats, best: Floats, y: Floats, person: Codes, *, binary: bool, smooth: bool
) -> dict[str, Floats]:
    """A step at each best other score, and terms for being behind and for having won nothing.

    If `smooth`, a parabola takes the place of the steps. Levels are pooled until enough people
    show each outcome in them. A term that follows from the others and the straight lines is left
    out.
    """

    def informative(rows: NDArray[np.bool_]) -> bool:
        sides = (rows & (y == 0), rows & (y == 1)) if binary else (rows,)
        return all(len(np.unique(person[side])) >= _LEAST_PEOPLE for side in sides)

    levels = np.unique(best)
    edges = levels[:-1] if len(levels) <= _MOST_LEVELS else quantile_edges(np.sort(best), 8)
    candidates: dict[str, NDArray[Any]] = {"maxother²": best**2} if smooth else {}
    below = -np.inf
    for edge in [] if smooth else edges.tolist():
        if informative((best > below) & (best <= edge)) and informative(best > edge):
            candidates[f"maxother > {edge:g}"] = best > edge
            below = edge
    for name, rows in (("behind", score < best), ("score = 0", score == 0)):
        if informative(rows) and informative(~rows):
            candidates[name] = rows
    terms: dict[str, Floats] = {}
    for name, rows in candidates.items():
        design = np.column_stack([np.ones(len(y)), score, best, *terms.values(), rows])
        if np.linalg.matrix_rank(design) == design.shape[1]:
            terms[name] = rows.astype(np.float64)
    return terms
