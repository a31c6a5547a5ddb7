"""Slow, obvious references for the games and the random-effects logit."""

import functools
import math
from collections import Counter

import numpy as np
import pandas as pd
from scipy import special


def nim_moves(piles):
    return [(*piles[:i], k, *piles[i + 1 :]) for i, pile in enumerate(piles) for k in range(pile)]


@functools.cache
def nim_wins(piles):
    return any(not nim_wins(after) for after in nim_moves(piles))


def choices(cell, computer, accuracy):
    """(cell, chance) pairs, in which a cell may recur."""
    moves = nim_moves(cell)
    good = [move for move in moves if not nim_wins(move)]
    if (0, 0) in moves:
        return [((0, 0), 1)]
    if not good:
        return [(move, 1 / len(moves)) for move in moves]
    if computer:
        accuracy, moves = 0.85, [m for m in moves if sum(m) == sum(cell) - 1 and m not in good]
    return [(good[0], accuracy), *((move, (1 - accuracy) / len(moves)) for move in moves)]


def skill_scores(cell, subject_moves, accuracy, made=0):
    """By walking every possible game."""
    if cell == (0, 0):
        return {0 if subject_moves else 10 - made: 1}
    total = Counter()
    for move, chance in choices(cell, not subject_moves, accuracy):
        for score, p in skill_scores(move, not subject_moves, accuracy, made + 1).items():
            total[score] += chance * p
    return {score: p for score, p in total.items() if p}


def random_logit_loglik(x, y, group, coef, sigma):
    """On a fine, fixed grid."""
    z = np.linspace(-10, 10, 4001)
    rows = special.log_expit((2 * y - 1)[:, None] * ((x @ coef)[:, None] + sigma * z))
    sums = [rows[group == g].sum(axis=0) - z * z / 2 for g in np.unique(group)]
    return (special.logsumexp(sums, axis=1) + math.log(0.005 / math.sqrt(2 * math.pi))).sum()


def panel(seed, groups=30, sigma=1.2, most=15):
    """Groups of unequal size, in no order, with a binary outcome y and a continuous one w."""
    rng = np.random.default_rng(seed)
    g = rng.permutation(np.repeat(np.arange(groups), rng.integers(1, most, groups)))
    x, z = rng.normal(size=len(g)), rng.integers(0, 2, len(g))
    eta = 0.8 * x - z + sigma * rng.normal(size=groups)[g]
    outcomes = {"y": 1 * (eta + rng.logistic(size=len(g)) > 0), "w": eta + rng.normal(size=len(g))}
    return pd.DataFrame({"g": g, "x": x, "z": z, **outcomes})
