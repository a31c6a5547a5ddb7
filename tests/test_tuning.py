import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import naive
import neurovalue as nv
from neurovalue.neural._shape import fit_piecewise
from neurovalue.neural._tuning import tuning
from neurovalue.resampling import Resampler

RANK = np.arange(25.0)


@pytest.mark.parametrize("offset", [0, 1e6])
def test_mandel_is_the_nested_f_test(offset):
    y = RANK + 0.01 * RANK**2 + np.random.default_rng(1).normal(size=25)
    line, parabola = (sm.OLS(y, np.vander(RANK, k)).fit() for k in (2, 3))
    test = nv.neural.mandel_test(RANK + offset, y)
    assert (test.statistic, test.pvalue) == pytest.approx(parabola.compare_f_test(line)[:2])


def test_mandel_on_exact_and_impossible_data():
    assert math.isnan(nv.neural.mandel_test(RANK, 0.1 * RANK).pvalue)
    assert nv.neural.mandel_test(RANK, 0.1 * RANK**2).pvalue == 0
    for x in ([1, 2, 3], [1, 1, 2, 2]):
        with pytest.raises(nv.InputError, match="at least 4 points and 3 distinct"):
            nv.neural.mandel_test(x, x)


@pytest.mark.parametrize(
    ("low", "high", "shape"),
    [(0, 1, "floor"), (1, 0, "ceiling"), (1, -1, "peak"), (-1, 1, "trough"), (-1, -3, "monotonic")],
)
def test_piecewise_fits_recover_the_break_and_the_class(low, high, shape):
    y = np.where(RANK < 9.5, low, high) * (RANK - 9.5) + 0.1 * (-1) ** RANK
    fit = fit_piecewise(y)
    assert fit.shape == shape
    assert (fit.breakpoint_bin, fit.low_slope, fit.high_slope) == pytest.approx(
        (10.5, low, high), abs=0.11
    )
    assert fit.versus_quadratic_pvalue < 1e-6


def test_piecewise_statistics_agree_with_statsmodels_and_the_break_stays_in_bins_5_to_21():
    y = np.random.default_rng(2).normal(size=25) + 9 * (RANK == 0)
    fit = fit_piecewise(y)
    assert fit.breakpoint_bin == 5
    assert fit_piecewise(y[::-1]).breakpoint_bin == 21
    model = sm.OLS(y, np.c_[np.ones(25), (RANK - 4).clip(max=0), (RANK - 4).clip(0)]).fit()
    t = model.tvalues[1:] * np.sqrt(21 / 22)  # the break costs a degree of freedom
    assert [fit.low_pvalue, fit.high_pvalue] == pytest.approx(2 * stats.t.sf(np.abs(t), 21))
    parabola = sm.OLS(y, np.vander(RANK, 3)).fit()
    f = (parabola.ssr - model.ssr) / (model.ssr / 21)
    assert fit.versus_quadratic_pvalue == pytest.approx(stats.f.sf(f, 1, 21))


def test_the_summary_follows_from_the_neurons():
    table = naive.spikes(3, neurons=30, looks=400, tuning=0.3, curvature=1)
    found, excluded = tuning(naive.arranged(table).recording, 25, Resampler(1, 1), 999)
    p = np.array([neuron.pvalue for neuron in found.neurons])
    assert not excluded
    assert 0 < found.tuned == np.sum(p <= 0.05) < 30
    assert found.tuned_fdr == np.sum(stats.false_discovery_control(p) <= 0.05)
    expected = stats.binomtest(found.tuned, 30, 0.05, alternative="greater").pvalue
    assert found.binomial_pvalue == pytest.approx(expected)
    assert sum(found.piecewise_shapes.values()) == found.tuned
    own = table[table.neuron == int(found.neurons[4].neuron)]
    counts = own["count"].groupby(naive.quantile_bins(own.value.to_numpy(), 25))
    assert found.neurons[4].curve.mean == pytest.approx(counts.mean().to_numpy())
    assert found.neurons[4].curve.sem == pytest.approx(counts.sem().to_numpy())


def test_a_neurons_pvalue_does_not_depend_on_the_others():
    table = naive.spikes(4, tuning=0)
    whole, part = (
        tuning(naive.arranged(t).recording, 25, Resampler(1, 1), 999)[0].neurons[-1].pvalue
        for t in (table, table[table.neuron > 7])
    )
    assert whole == part
