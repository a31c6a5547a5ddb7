"""The model of a study, against a slow sum and numerical derivatives."""

import numpy as np
import pytest
from scipy import optimize, stats

from neurovalue.choice._grid import AXES, Tallies, likelihoods
from neurovalue.choice._population import _PopulationModel, fit_population
from neurovalue.stats._influence import Regressors, mean_regression, robust_regression

RATIO = np.linspace(-1, 1, 9)


def tallies(rng, points, lapse):
    chance = lapse / 2 + (1 - lapse) * stats.norm.cdf(RATIO, points[:, None], 0.3 / 0.6745)
    controls = np.full(len(points), 30)
    counts = (
        np.full(chance.shape, 12),
        rng.binomial(12, chance),
        controls,
        rng.binomial(controls, lapse / 2),
    )
    return Tallies(RATIO, *(each.astype(float) for each in counts))


def test_the_likelihood_is_the_product_of_binomials():
    own = tallies(np.random.default_rng(1), np.array([-0.2]), 0.1)
    found = likelihoods(own)[0]

    def slowly(index):
        point, log_threshold, root = (axis.nodes[k] for axis, k in zip(AXES, index, strict=True))
        attentive = stats.norm.cdf(RATIO, point, np.exp(log_threshold) / stats.norm.ppf(0.75))
        choices = stats.binom.logpmf(own.yes[0], 12, root**2 / 2 + (1 - root**2) * attentive)
        return choices.sum() + stats.binom.logpmf(own.errors[0], 30, root**2 / 2)

    best = np.unravel_index(found.argmax(), found.shape)
    for index in [(37, 15, 3), (40, 17, 5), (33, 18, 2)]:
        assert np.log(found[index]) == pytest.approx(slowly(index) - slowly(best), abs=1e-3)


def test_the_gradient_and_curvature_are_those_of_the_height():
    rng = np.random.default_rng(2)
    regressors = Regressors.of(np.arange(12) % 2, rng.normal(size=(12, 1)))
    model = _PopulationModel(likelihoods(tallies(rng, rng.normal(0, 0.3, 12), 0.1)), regressors)
    at = model.prior + rng.normal(0, 0.03, len(model.prior))
    here = model._slope(at)
    for k, step in enumerate(1e-3 * np.eye(len(at))):
        up, down = model._slope(at + step), model._slope(at - step)
        assert (up.height - down.height) / 2e-3 == pytest.approx(
            here.gradient[k], rel=0.01, abs=0.01
        )
        assert (down.gradient - up.gradient) / 2e-3 == pytest.approx(
            here.curvature[k], rel=0.01, abs=0.3
        )


def test_a_persons_influence_is_the_change_without_them():
    rng = np.random.default_rng(3)
    group = np.arange(40) % 2
    surfaces = likelihoods(tallies(rng, rng.normal(0.3 * group, 0.3), 0.04))
    whole = fit_population(surfaces, Regressors.of(group)).point
    for person in (0, 1, 2):
        kept = np.arange(40) != person
        without = fit_population(surfaces[kept], Regressors.of(group[kept])).point
        assert whole.values - without.values == pytest.approx(whole.influence[person], abs=0.004)


def test_a_difference_of_means_is_welchs_test():
    rng = np.random.default_rng(4)
    group = np.repeat([0, 1], [25, 9])
    numbers = rng.normal(group, 1 + 2 * group)
    found = mean_regression(Regressors.of(group), numbers).estimate(1, 0)
    expected = stats.ttest_ind(numbers[25:], numbers[:25], equal_var=False)
    assert found.pvalue == pytest.approx(expected.pvalue)
    assert found.interval == pytest.approx(tuple(expected.confidence_interval()))


def test_the_robust_centre_solves_the_logistic_equation_however_wild_one_number_is():
    numbers = np.append(np.random.default_rng(5).normal(size=30), 1e6)
    (centre,) = robust_regression(Regressors.of(np.zeros(31, int)), numbers).values
    scale = stats.median_abs_deviation(numbers)
    expected = optimize.brentq(lambda x: np.tanh((numbers - x) / (2 * scale)).sum(), -3, 3)
    assert centre == pytest.approx(expected, abs=1e-6)
