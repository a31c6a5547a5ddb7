"""Random-effects GLS and logit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize

import naive_social as naive
import neurovalue as nv
from neurovalue.stats._random_logit import chance, normal_rule
from neurovalue_core.quadrature import Likelihood

TABLE = naive.panel(1)


def logit(table=TABLE, formula="y ~ x + z"):
    return nv.stats.random_effects_logit(formula, table, group="g")


def gls(table=TABLE, formula="w ~ x + z"):
    return nv.stats.random_effects_gls(formula, table, group="g")


def design(table):
    return np.column_stack([np.ones(len(table)), table.x, table.z])


@settings(max_examples=10)
@given(st.integers(0, 999), st.floats(-4, 4), st.floats(-6, 6), st.sampled_from([3, 400]))
def test_the_kernel_and_its_derivatives_agree_with_a_fine_grid(seed, sigma, slope, most):
    table = naive.panel(seed, groups=3, most=most).sort_values("g")
    x, y, theta = design(table), table.y.to_numpy(), np.array([0.3, slope, -1, sigma])
    z, weights = normal_rule(128)
    starts = np.r_[0, np.bincount(table.g).cumsum()]
    kernel = Likelihood(x, y.astype(np.uint8), starts, z, np.log(weights))
    loglik, gradient, information = kernel.at(theta)
    plain = naive.random_logit_loglik(x, y, table.g.to_numpy(), theta[:3], sigma)
    assert loglik == pytest.approx(plain, abs=1e-5)
    for k, step in enumerate(1e-4 * np.eye(4)):
        above, below = kernel.at(theta + step), kernel.at(theta - step)
        assert (above[0] - below[0]) / 2e-4 == pytest.approx(gradient[k], abs=1e-3)
        np.testing.assert_allclose((below[1] - above[1]) / 2e-4, information[k], 1e-4, 1e-2)


def test_the_logit_agrees_with_lme4():
    """glmer of lme4 1.1.31, with 25 nodes."""
    fit = logit()
    assert list(fit.coef) == pytest.approx([0.22805, 0.99505, -0.88964], abs=2e-5)
    assert list(fit.se) == pytest.approx([0.39246, 0.22532, 0.35422], abs=2e-5)
    assert (fit.sigma_u, fit.loglik) == pytest.approx((1.562423, -131.666376), abs=2e-5)


def test_the_toenail_data_need_many_nodes(real_data):
    table = pd.read_csv(real_data("panel/toenail.csv")).rename(columns={"patientID": "g"})
    fit = logit(table.eval("y = outcome == 'moderate or severe'"), "y ~ treatment * time")
    assert list(fit.coef) == pytest.approx([-1.6183, -0.1608, -0.3910, -0.1368], abs=2e-4)
    assert (fit.loglik, fit.nodes > 32) == (pytest.approx(-625.3975, abs=1e-3), True)


def test_gls_agrees_with_plm_and_names_its_variant(real_data):
    table = pd.read_csv(real_data("panel/grunfeld.csv")).rename(columns={"firm": "g"})
    fit = gls(table, "inv ~ value + capital")
    assert list(fit.coef) == pytest.approx([-57.834415, 0.10978115, 0.30811298], rel=1e-6)
    assert list(fit.se) == pytest.approx([28.898935, 0.01049266, 0.01718047], rel=1e-5)
    table = pd.read_csv(real_data("panel/empluk_unbalanced.csv")).rename(columns={"firm": "g"})
    fit = gls(table, "log(emp) ~ log(wage) + log(capital) + log(output)")
    assert fit.coef["Intercept"] == pytest.approx(0.2237, abs=1e-4)


@pytest.mark.parametrize(("model", "groups", "within"), [(logit, 12, 1e-3), (gls, 12, 0.06)])
def test_robust_errors_are_the_jackknifes(model, groups, within):
    """That of GLS holds the variances, which these refits do not."""
    table = naive.panel(2, groups, most=30)
    without = np.array([model(table[table.g != g]).coef for g in range(groups)])
    plain = np.sqrt((groups - 1) * without.var(axis=0))
    np.testing.assert_allclose(model(table).robust_se, plain, rtol=within)


def test_with_many_groups_robust_and_ordinary_errors_agree_for_a_true_model():
    fit = logit(naive.panel(3, 800))
    np.testing.assert_allclose(fit.robust_se, fit.se, rtol=0.1)
    assert (abs(fit.coef - [0, 0.8, -1]) < 3 * fit.se).all()


def test_the_bootstrap_refits_drawn_groups_and_ignores_workers():
    table, fit = naive.panel(4, 3, most=90), logit()
    one, three = (fit.bootstrap(n_resamples=300, rng=1, workers=n) for n in (1, 3))
    pd.testing.assert_frame_equal(one.distribution, three.distribution, check_exact=True)
    np.testing.assert_allclose(one.distribution.std()[:3], fit.robust_se, rtol=0.25)
    assert (one.interval.low[:3] < fit.coef).all()
    twice = pd.concat([table[table.g < 2], table[table.g == 0].assign(g=9)])
    draws = logit(table).bootstrap(n_resamples=60, rng=1).distribution.iloc[:, :3]
    assert (draws - logit(twice).coef).abs().max(axis=1).min() < 1e-3


def test_wald_and_likelihood_ratio_tests_and_marginal_effects():
    fit = logit()
    assert fit.wald(["z"]).pvalue == pytest.approx(fit.pvalues["z"])
    ratio = fit.likelihood_ratio(logit(formula="y ~ x"))
    assert (ratio.df, ratio.statistic) == (1, pytest.approx(fit.wald(["z"]).statistic, rel=0.1))
    eta = design(TABLE) @ fit.coef
    for name, sigma in (("at_zero", 0), ("integrated", fit.sigma_u)):
        slope = optimize.approx_fprime(
            [0], lambda d, s=sigma: chance(eta + d * fit.coef.x, s).mean()
        )
        assert fit.marginal_effects.loc["x", name] == pytest.approx(slope[0], abs=1e-5)
    drawn = np.random.default_rng(1).normal(1, 9, 10**6)
    assert chance(np.array(1.0), 9) == pytest.approx(np.mean(1 / (1 + np.exp(-drawn))), abs=2e-3)


@pytest.mark.parametrize(
    ("outcome", "flag"),
    [
        ("0 * y", "Every outcome is 0"),
        ("g % 2", "No group has both"),
        ("x > 0", "Separation: .* by x"),
        ("y * z", "Separation: .* by z"),
        ("x > g / 15 - 1", "within each group"),
    ],
)
def test_a_logit_without_a_maximum_is_flagged(outcome, flag):
    fit = logit(TABLE.eval(f"y = {outcome}"))
    assert fit.coef.isna().all()
    with pytest.raises(nv.InputError, match=flag):
        fit.bootstrap()


def test_a_variance_of_zero_is_flagged_and_gives_the_plain_fit():
    copies = pd.concat(TABLE.assign(g=g) for g in range(5))
    for fit in (logit(copies), gls(copies)):
        assert (fit.sigma_u, "estimated as zero" in fit.flags[-1]) == (0, True)
    np.testing.assert_allclose(fit.coef, np.linalg.lstsq(design(TABLE), TABLE.w)[0])
    plain = nv.stats.logistic_bootstrap(TABLE[["x", "z"]], TABLE.y, ridge=0, n_resamples=1)
    np.testing.assert_allclose(logit(copies).coef, plain.coef, atol=1e-6)


@pytest.mark.parametrize("model", [logit, gls])
def test_missing_values_are_counted_and_units_do_not_matter(model):
    holed = TABLE.assign(x=1e6 * TABLE.x.mask(TABLE.index == 3), g=TABLE.g.mask(TABLE.index == 0))
    fit = model(holed.set_axis([7] * len(TABLE)))
    assert fit.flags[0] == "2 rows with a missing value left out."
    np.testing.assert_allclose(fit.coef * [1, 1e6, 1], model(TABLE.drop([0, 3])).coef, rtol=1e-6)


def test_a_missing_value_does_not_spoil_a_transform_and_unequal_groups_are_flagged():
    fit = gls(TABLE.assign(x=TABLE.x.mask(TABLE.index == 3)), "w ~ center(x)")
    assert fit.n == len(TABLE) - 1
    assert "differ much in size" in fit.flags[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: logit(formula="y ~ gone"), "gone"),
        (lambda: logit(formula="x + z"), "no ~"),
        (lambda: logit(formula="w ~ x"), "must be 0 or 1"),
        (lambda: logit(formula="y ~ x + I(2 * x)"), "follows from the terms before it"),
        (lambda: logit(TABLE.assign(g=1)), "at least two groups"),
        (lambda: logit(TABLE.drop(columns="g")), "no column 'g'"),
        (lambda: gls(formula="g ~ x"), "outcome is constant"),
        (lambda: gls(TABLE[TABLE.g < 3]), "more than 3 groups"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(nv.InputError, match=message):
        call()
