import math

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from statsmodels.tools import eval_measures

import naive
from neurovalue import _wording as wording
from neurovalue.stats._bins import bin_index, quantile_edges
from neurovalue.stats._pvalues import benjamini_hochberg, compare, sampled_pvalue
from neurovalue.stats._regression import fit_polynomial, line_or_parabola


@given(st.lists(st.integers(0, 9), min_size=1, max_size=80), st.integers(2, 25))
def test_bins_keep_ties_together_and_none_is_empty(numbers, bins):
    x = np.array(numbers, float)
    edges = quantile_edges(np.sort(x), bins)
    index = bin_index(x, edges)
    assert index.tolist() == naive.quantile_bins(x, bins).tolist()
    assert np.bincount(index, minlength=len(edges) + 1).min() > 0


@given(st.lists(st.floats(0, 1), min_size=1, max_size=40))
def test_fdr_agrees_with_scipy(pvalues):
    adjusted = benjamini_hochberg(np.array(pvalues))
    assert adjusted == pytest.approx(stats.false_discovery_control(pvalues))


def test_sampled_pvalues_count_the_data_and_ties_lost_to_rounding():
    assert sampled_pvalue(np.array([0.3, 0.1, 0.2]), 0.1 + 0.2) == 2 / 4
    assert sampled_pvalue(np.zeros(99), 1) == 1 / 100


def test_comparisons_are_one_sided_and_ignore_undefined_controls():
    controls = np.array([1, 2, 3, np.nan])
    assert [compare(0, controls, side).pvalue for side in ("less", "more")] == [1 / 4, 1]
    assert math.isnan(compare(np.nan, controls, "more").pvalue)


@pytest.mark.parametrize("degree", [1, 2])
def test_polynomials_agree_with_statsmodels(degree):
    rng = np.random.default_rng(1)
    x, y = rng.normal(0, 30, 25), rng.normal(size=25)
    ours = fit_polynomial(x, y, degree)
    theirs = sm.OLS(y, np.vander(x, degree + 1, increasing=True)).fit()
    assert ours.coefficients == pytest.approx(theirs.params)
    assert ours.pvalues == pytest.approx(theirs.pvalues)
    assert ours.intervals == pytest.approx(theirs.conf_int())
    assert ours.r_squared == pytest.approx(theirs.rsquared)
    for name in ("aic", "aicc", "bic"):
        expected = getattr(eval_measures, name)(theirs.llf, 25, degree + 2)
        assert getattr(ours, name) == pytest.approx(expected)


def test_weights_are_akaike_weights_and_absent_with_too_few_points():
    x = np.arange(5.0)
    fits = line_or_parabola(x, np.array([0, 1.2, 2.1, 2.4, 3]))
    likelihoods = np.exp(-np.array([fits.linear.aic, fits.quadratic.aic]) / 2)
    assert fits.linear_weight_aic == pytest.approx(likelihoods[0] / likelihoods.sum())
    assert math.isnan(fits.linear_weight_aicc)
    assert math.isnan(line_or_parabola(x[:3], np.array([0, 2, 1.0])).linear_weight_aic)


def test_a_printed_pvalue_stays_on_its_side_of_the_threshold():
    printed = [wording.pvalue(p) for p in (1 / 1001, 50 / 1001, 0.05004, 51 / 1001, 0.0)]
    assert printed == ["0.001", "0.05", "0.05004", "0.051", "< 1e-10"]
