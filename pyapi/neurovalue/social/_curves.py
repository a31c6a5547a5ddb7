"""Means by game and by bins of a score: Figures 1B and 1C, and the supplement's Figure 4."""

import math

import numpy as np

from neurovalue._results import Floats, result
from neurovalue.social._trials import SocialTrials
from neurovalue.stats._bins import bin_index, quantile_edges
from neurovalue.stats._means import Estimate, mean_test, t_estimate
from neurovalue.tables._codes import Codes

GAMES = {"skill": 1, "luck": 0}


@result
class Points:
    """One game's trials in each bin."""

    means: tuple[Estimate, ...]
    """Their errors take people as the units."""
    medians: Floats
    trials: tuple[int, ...]


@result
class GameCurve:
    bins: tuple[tuple[float, float], ...]
    """The least and the greatest value in each. They are cut on both games together."""
    skill: Points
    luck: Points


@result
class Description:
    """A row of the supplement's Table 1."""

    by_trial: Estimate
    """As published: every trial counts as independent."""
    by_person: Estimate


def mean_over_people(numbers: Floats, person: Codes) -> Estimate:
    """The mean of the trials, with the jackknife's error over the people."""
    counts = np.bincount(person)
    sums = np.bincount(person, numbers)[counts > 0]
    counts = counts[counts > 0]
    if (people := len(counts)) < 2:
        return Estimate(mean=float(numbers.mean()) if people else math.nan, n=people)
    without = (sums.sum() - sums) / (counts.sum() - counts)
    error = math.sqrt((people - 1) * without.var())
    return t_estimate(float(numbers.mean()), error, people, people - 1)


def describe(trials: SocialTrials, outcome: str) -> Description:
    known = trials.known(outcome)
    numbers = trials[outcome][known]
    return Description(
        by_trial=mean_test(numbers), by_person=mean_over_people(numbers, trials.person[known])
    )


def curve(trials: SocialTrials, outcome: str, by: str, bins: int) -> GameCurve:
    x = trials[by]
    y = trials[outcome]
    known = trials.known(outcome)
    index = bin_index(x, quantile_edges(np.sort(x), bins))
    members = [index == k for k in range(index.max() + 1)]

    def points(game: int) -> Points:
        cells = [rows & known & (trials["skill"] == game) for rows in members]
        return Points(
            means=tuple(mean_over_people(y[rows], trials.person[rows]) for rows in cells),
            medians=np.array([np.median(y[rows]) if rows.any() else np.nan for rows in cells]),
            trials=tuple(int(rows.sum()) for rows in cells),
        )

    ends = tuple((float(x[rows].min()), float(x[rows].max())) for rows in members)
    return GameCurve(bins=ends, **{name: points(game) for name, game in GAMES.items()})
