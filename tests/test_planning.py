"""The inner loops of simulated studies, against plain references."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from neurovalue.stats._ranks import growing_sums, known, rank_sums, shift_pvalues
from neurovalue_core import planning


@given(st.integers(0, 2**32), st.integers(1, 30))
def test_bends_are_counted_as_eigenvalues_say(seed, enough):
    rng = np.random.default_rng(seed)
    rest, beside = rng.normal(size=(2, 5, 3, 25)), rng.normal(size=(2, 2, 3, 25))
    straight, observed = rng.uniform(0, 3, (2, 3, 4)), rng.uniform(0, 9, (3, 4))
    x, y = np.concatenate([beside, rest], axis=1)
    noise = np.array([x * x, x * y, y * y]).sum(axis=1)
    found = planning.bends_reached(noise, beside, straight, observed, enough)
    for n, t in np.ndindex(observed.shape):
        rows = np.stack([x[:, n], y[:, n]]).transpose(2, 0, 1).copy()
        rows[:, 0, :2] += straight[:, n, t]
        reached = np.linalg.eigvalsh(rows @ rows.mT)[:, 0] >= observed[n, t]
        assert found[n, t] == min(reached.sum(), enough)


@given(st.integers(0, 2**32))
def test_growing_groups_have_the_sums_of_separate_ones(seed):
    pool = [np.nan, np.inf, -np.inf, *range(9)]
    first, second = np.random.default_rng(seed).choice(pool, (2, 3, 20))
    sizes = np.array([1, 6, 7, 20])
    plain = [
        [rank_sums(known(a[:n]), known(b[:n])) for n in sizes]
        for a, b in zip(first, second, strict=True)
    ]
    assert planning.rank_sums(first, second, sizes).tolist() == np.array(plain).tolist()


def test_small_and_large_groups_get_the_larger_of_scipys_two_tests():
    first, second = np.random.default_rng(1).normal(size=(2, 1, 900)).round(1)
    for n in (30, 900):
        a, b = first[0, :n], second[0, :n]
        expected = max(stats.mannwhitneyu(a, b).pvalue, stats.brunnermunzel(a, b).pvalue)
        found = shift_pvalues(growing_sums(a[None], b[None], np.array([n])))
        np.testing.assert_allclose(found, [[expected]])
