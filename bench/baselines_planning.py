"""Baselines for the inner loops of the `power` commands."""

import numpy as np
from scipy import stats


def ranks_usual(first, second, sizes):
    def larger(a, b):
        return max(stats.mannwhitneyu(a, b).pvalue, stats.brunnermunzel(a, b).pvalue)

    return [[larger(a[:n], b[:n]) for n in sizes] for a, b in zip(first, second, strict=True)]


def ranks_expert(first, second, sizes):
    """The sums of `planning.rank_sums`, without ties, by sorting all studies at once."""
    sums = np.empty((len(first), len(sizes), 6))
    for row, n in zip(sums.transpose(1, 2, 0), sizes, strict=True):
        is_first = np.hstack([first[:, :n], second[:, :n]]).argsort(axis=1) < n
        firsts = is_first.cumsum(axis=1)
        ours, theirs = (np.arange(1, 2 * n + 1) - firsts) * is_first, firsts * ~is_first
        row[:2], row[5] = n, 2 * n
        row[2:5] = ours.sum(axis=1), (ours * ours).sum(axis=1), (theirs * theirs).sum(axis=1)
    return sums
