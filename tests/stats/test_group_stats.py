"""Rank tests and the mixed ANOVA, against SciPy and statsmodels."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.formula.api import ols
from statsmodels.stats.anova import AnovaRM, anova_lm
from statsmodels.stats.multitest import multipletests

from neurovalue.stats._anova import mixed_anova
from neurovalue.stats._pvalues import holm
from neurovalue.stats._ranks import known, median_test, shift_pvalue, shift_test, spearman

samples = st.lists(st.integers(-9, 9), min_size=3, max_size=15).map(lambda x: np.array(x, float))


@given(samples, samples)
def test_the_shift_test_is_the_stricter_of_scipys_two(a, b):
    a, b = np.r_[a, -10, 10], np.r_[b, -11, 0.5]
    theirs = stats.mannwhitneyu(a, b, method="asymptotic").pvalue, stats.brunnermunzel(a, b).pvalue
    assert shift_test(a, b).pvalue == pytest.approx(max(theirs))


def test_the_interval_of_a_shift_is_what_the_test_does_not_reject():
    rng = np.random.default_rng(1)
    a, b = rng.normal(1, 2, 9), rng.normal(0, 1, 25)
    found = shift_test(a, b)
    assert found.estimate == np.median(np.subtract.outer(a, b))
    for end, outward in zip(found.interval, (-1e-6, 1e-6), strict=True):
        inside, outside = (shift_pvalue(known(a - end + s), known(b)) for s in (outward, -outward))
        assert outside <= 0.05 < inside


def test_infinite_numbers_keep_their_rank_and_nan_is_left_out():
    b = np.arange(12.0)
    found = shift_test(np.r_[[-np.inf] * 7, 3, 4, np.nan], b)
    assert found.pvalue == shift_test(np.r_[[-99] * 7, 3, 4], b).pvalue < 0.01
    assert (np.isnan(found.estimate), np.isnan(found.interval[0]), found.n) == (True, True, 21)
    assert found.interval[1] < 0
    assert found.above < 0.5


def test_the_median_and_rank_correlation_agree_with_scipy():
    x, y = np.random.default_rng(2).normal(0.4, 1, (2, 19)).round(2)
    found, theirs = median_test(x), stats.quantile_test(x)
    assert (found.pvalue, *found.interval) == pytest.approx(
        (theirs.pvalue, *theirs.confidence_interval())
    )
    assert np.isnan(median_test(x[:5]).pvalue)
    assert spearman(x, y.round()) == pytest.approx((stats.spearmanr(x, y.round()).statistic, 19))


def test_holm():
    p = np.array([0.04, np.nan, 0.01, 0.6, 0.03])
    assert np.delete(holm(p), 1) == pytest.approx(multipletests(np.delete(p, 1), method="holm")[1])


def test_the_mixed_anova_has_the_papers_degrees_of_freedom_and_statsmodels_values():
    rng, group = np.random.default_rng(3), np.repeat([0, 1], [10, 9])
    scores = rng.normal(size=(19, 14)) * np.linspace(1, 3, 14) + np.outer(
        group, np.linspace(0, 2, 14)
    )
    found, (who, level) = mixed_anova(scores, group), np.indices(scores.shape).reshape(2, -1)
    assert (found.within.df, found.between.df, found.interaction.df) == (
        (13, 221),
        (1, 17),
        (13, 221),
    )
    centred = (scores - scores.mean(axis=1, keepdims=True)).ravel()
    long = pd.DataFrame({"y": centred, "who": who, "level": level, "group": group[who]})
    theirs = anova_lm(ols("y ~ C(level, Sum) * C(group, Sum)", long).fit(), typ=3)
    expected = theirs.sum_sq.iloc[[1, 3]] / 13 / (theirs.sum_sq.iloc[-1] / 221)
    assert [found.within.statistic, found.interaction.statistic] == pytest.approx(expected.tolist())
    means = scores.mean(axis=1)
    assert found.between.pvalue == pytest.approx(stats.ttest_ind(means[:10], means[10:]).pvalue)
    alone = mixed_anova(scores, 0 * group)
    theirs = AnovaRM(long, "y", "who", ["level"]).fit().anova_table
    assert alone.within.pvalue == pytest.approx(theirs["Pr > F"].item())
    spread = np.linalg.eigvalsh(np.cov(centred.reshape(19, 14).T))
    assert alone.epsilon == pytest.approx(spread.sum() ** 2 / (13 * spread @ spread))
