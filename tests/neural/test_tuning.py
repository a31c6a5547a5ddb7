import math

import numpy as np
import pytest
import statsmodels.api as sm
from scipy import stats

import naive
import neurovalue as nv
from geometry_support import geometry, table_of
from neurovalue.neural._design import HeldEqual
from neurovalue.neural._shape import fit_piecewise
from neurovalue.neural._tuning import Bins, tuning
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


def tuning_of(table, covariates=None, within=None, edges=None, resamples=199):
    arranged = naive.arranged(table, held=HeldEqual.of(covariates, within))
    bins = Bins(25, edges)
    return tuning(arranged.recording, arranged.design, bins, Resampler(1, 1), resamples)


def test_the_summary_follows_from_the_neurons():
    table = naive.spikes(3, neurons=30, looks=400, tuning=0.3, curvature=1)
    found, excluded = tuning_of(table, resamples=999)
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
    whole, part = (tuning_of(t)[0].neurons[-1] for t in (table, table[table.neuron > 7]))
    assert (whole.pvalue, whole.shuffle_pvalue) == (part.pvalue, part.shuffle_pvalue)


def test_untuned_neurons_are_tuned_by_chance_only():
    found, _ = tuning_of(naive.untidy(1, neurons=200, trials=100, slope=0, levels=5))
    assert 3 <= found.tuned <= 16
    assert found.tuned_fdr == 0


def test_drift_under_blocks_of_values_fools_the_shuffles_but_not_the_test():
    model = {"sessions": 10, "neurons": 10, "order": "blocks", "drift": "walk", "levels": 5}
    found, _ = tuning_of(naive.untidy(1, slope=0, **model))
    assert found.tuned <= 8
    assert found.tuned_by_shuffles > 25


def test_tuning_is_found_through_drift():
    found, _ = tuning_of(naive.untidy(1, order="blocks", drift="walk", slope=0.8))
    assert found.tuned >= 14


def test_a_covariate_that_goes_with_value_is_not_taken_for_tuning():
    table = naive.untidy(1, neurons=60, slope=0, speed_effect=0.5, levels=5)
    assert tuning_of(table)[0].tuned > 25
    assert tuning_of(table, covariates="speed")[0].tuned <= 6


def test_slopes_that_cancel_over_juices_are_tuning_within_them():
    rng = np.random.default_rng(1)
    value = rng.integers(-2, 3, 200)
    sign = np.resize([1, -1], 200)
    table = table_of(value, rng.normal(0.5 * sign * value, 1, (10, 200))).eval("juice = trial % 2")
    assert tuning_of(table)[0].tuned <= 2
    assert tuning_of(table, within="juice")[0].tuned == 10


def test_three_levels_are_not_merged_whichever_way_value_runs():
    """Tertiles would put the two rarer levels together, and their mean is that of the third."""
    rng = np.random.default_rng(2)
    level = rng.permutation(np.repeat([0, 1, 2], [40, 40, 120]))
    counts = rng.poisson(np.array([4, 12, 8])[level], (6, 200))
    rising, falling = (tuning_of(table_of(x, counts, "count"))[0] for x in (level, -level))
    for found in (rising, falling):
        assert (found.tuned, found.tuned_by_shuffles) == (6, 6)
    for one, other in zip(rising.neurons, falling.neurons, strict=True):
        assert one.curve.trials.tolist() == [40, 40, 120]
        assert one.information_bits == pytest.approx(other.information_bits)


@pytest.mark.parametrize("levels", [3, 7, None])
def test_only_the_order_of_the_values_matters_and_not_its_direction(levels):
    table = naive.untidy(2, neurons=8, slope=0.08, levels=levels)
    changed = table.assign(value=-np.exp(3 * table.value))
    one, other = ([n.pvalue for n in tuning_of(t)[0].neurons] for t in (table, changed))
    assert one == other


def test_the_users_edges_make_the_bins_of_the_curves_and_of_the_population():
    table = naive.untidy(3, neurons=4, levels=9)
    found = geometry(table, bin_edges=[-5, -0.5, 0, 0.1, 0.75])
    own = table[table.neuron == 0]
    counts = own["count"].groupby(np.digitize(own.value, [-0.5, 0, 0.75], right=True))
    assert found.tuning.neurons[0].curve.mean == pytest.approx(counts.mean().to_numpy())
    assert found.population.edges.tolist() == [-0.5, 0, 0.75]
    assert found.curvature.bend.statistic == geometry(table).curvature.bend.statistic


def test_the_tuning_test_sees_only_what_the_users_edges_tell_apart():
    rng = np.random.default_rng(4)
    value = rng.permutation(np.resize([-2, -1, 1, 2], 200))
    table = table_of(value, rng.normal(np.abs(value), 1, (10, 200)))
    assert tuning_of(table)[0].tuned == 10
    halves, _ = tuning_of(table, edges=np.array([0.0]))
    assert max(halves.tuned, halves.tuned_by_shuffles) <= 2


@pytest.mark.parametrize(
    ("edges", "words"),
    [
        ([0.5, 0], "The edges must rise"),
        ([0, math.nan], "bin_edges"),
        ([1, 2], "leave every value in one bin"),
        (np.linspace(-1, 1, 100), "at most 99 edges"),
    ],
)
def test_edges_that_make_no_bins_are_refused(edges, words):
    with pytest.raises(nv.InputError, match=words):
        geometry(naive.untidy(neurons=2), bin_edges=edges)


def test_shapes_that_three_levels_cannot_show_are_not_counted_as_absent():
    found, excluded = tuning_of(naive.untidy(1, neurons=5, levels=3, slope=0.8))
    assert found.tuned > 0
    assert (found.mandel_tested, found.piecewise_tested) == (0, 0)
    counts = [found.quadratic_on_ranks, found.quadratic_on_values, found.piecewise_beats_linear]
    counts += [found.piecewise_beats_quadratic, *found.piecewise_shapes.values()]
    assert np.isnan(counts).all()
    assert {entry.excluded_from for entry in excluded} == {("Mandel's test",), ("piecewise fits",)}


def test_neurons_that_could_not_be_tested_are_not_counted_as_untuned():
    table = naive.untidy(1, neurons=3, levels=3)
    found, excluded = tuning_of(table.eval("offer = value"), within="offer")
    assert found.tested == 0
    assert np.isnan([found.tuned, found.tuned_fdr, found.binomial_pvalue]).all()
    assert "no change of value left" in excluded[0].reason
