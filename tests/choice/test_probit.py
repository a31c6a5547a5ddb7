"""The probit kernel against slow references, and what one person's fit says."""

import numpy as np
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import naive
import neurovalue as nv
from neurovalue import choice
from neurovalue.choice._observers import ObserverPopulation
from neurovalue.choice._pairs import ev_ratio, risk_premium
from neurovalue.choice._probit import scores
from neurovalue.choice._reconstruction import EXPERIMENTAL
from neurovalue_core import probit

X, TEN = ev_ratio(np.array(EXPERIMENTAL)), np.full(14, 10.0)
Z75 = stats.norm.ppf(0.75)


def counts(people, seed, **truth):
    rng, population = np.random.default_rng(seed), ObserverPopulation(**truth)
    chances = population.chances(population.draw(people, 0, 1, rng), X)
    return rng.binomial(10, chances).astype(float)


def fit(yes, **options):
    chose = np.arange(10) < np.array(yes)[:, None]
    return choice.fit_probit(
        X.repeat(10), chose.ravel(), **{"n_resamples": 199, "rng": 1} | options
    )


def test_the_papers_numbers():
    assert X[[0, 5, -1]] == pytest.approx([-0.909, -0.105, 0.909], abs=1e-3)
    assert risk_premium(-0.38) == pytest.approx(0.469, abs=1e-3)


def test_fits_agree_with_statsmodels():
    for yes in counts(8, 1, bias_sd=0.2):
        family = sm.families.Binomial(sm.families.links.Probit())
        theirs = sm.GLM(np.c_[yes, 10 - yes], sm.add_constant(X), family).fit(tol=1e-13)
        ours, (a, b) = fit(yes), theirs.params
        assert (ours.intercept, ours.slope, ours.deviance) == pytest.approx(
            (a, b, theirs.deviance), rel=1e-5
        )
        assert (ours.point_of_equivalence, ours.threshold) == pytest.approx(
            (-a / b, Z75 / b), rel=1e-5
        )


def test_one_choice_far_in_the_tail_is_fitted_exactly():
    trials, yes = np.full(14, 5000.0), np.round(5000 * special.ndtr(14 * X))
    yes[0] = 1
    a, b, *_ = probit.fit(X, trials[None], yes[None], 0, 0)[0]
    assert a + b * X[0] < -9
    for change in ([1e-3, 0], [-1e-3, 0], [0, 1e-3], [0, -1e-3]):
        moved = naive.probit_loglik(X, trials, yes, *np.add([a, b], change), 0)
        assert moved < naive.probit_loglik(X, trials, yes, a, b, 0)


@pytest.mark.parametrize("floors", [(0, 0), (0.02, 0.02), (0, 0.1)])
def test_the_peak_and_the_limits_agree_with_a_grid(floors):
    checked = 0
    for yes in counts(8, 2, threshold=0.2, lapse=2 * floors[0] or floors[1] / 2):
        deviance = probit.fit(X, TEN[None], yes[None], *floors)[0, 3]
        best = naive.probit_loglik(special.ndtri(yes / 10), TEN, yes, 0, 1, 0) - deviance / 2
        assert best == pytest.approx(naive.probit_best(X, TEN, yes, floors), abs=1e-3)
        ends = probit.limits(X, TEN, yes, *floors, 2.0)
        for name, end in zip(["point", "point", "slope", "slope"], ends, strict=True):
            if 0 < abs(end) < np.inf:
                at_end = naive.probit_best(X, TEN, yes, floors, **{name: end})
                assert at_end == pytest.approx(best - 2, abs=2e-3)
                checked += 1
    assert checked >= 24


@pytest.mark.parametrize("floors", [(0, 0), (0, 0.1)])
def test_refits_are_fits_to_binomial_draws(floors):
    trials, start = TEN + np.arange(14), np.array([1.0, 4.0, floors[1] / 4, 0, 0])
    chances = start[2] + (1 - 2 * start[2]) * special.ndtr(1 + 4 * X)
    uniform = np.array(
        [[next(s) for _ in X] for s in (naive.uniforms(7, 5 + i) for i in range(150))]
    )
    drawn, refits = stats.binom.ppf(uniform, trials, chances), np.empty((150, 5))
    probit.refit(X, trials, start, *floors, 7, 5, refits)
    expected = probit.fit(X, np.tile(trials, (150, 1)), drawn, *floors)
    np.testing.assert_allclose(refits, expected, rtol=1e-4, atol=1e-5)


def test_workers_do_not_change_the_refits():
    one, two = (fit(counts(1, 3)[0], n_resamples=9000, workers=n).distribution for n in (1, 2))
    np.testing.assert_array_equal(one, two)


def test_intervals_cover_the_truth_at_140_trials():
    fits = [fit(yes, n_resamples=19) for yes in counts(1200, 4, bias_sd=0, threshold_sd=0)]
    for name, truth in (("point_of_equivalence", -0.38), ("threshold", 0.3)):
        low, high = np.transpose([getattr(f, f"{name}_interval") for f in fits])
        assert 0.93 <= np.mean((low <= truth) & (truth <= high)) <= 0.97
    assert 0.03 <= np.mean([f.fit_pvalue <= 0.05 for f in fits]) <= 0.07


def test_a_lapse_rate_is_recovered_and_mends_the_threshold():
    rng, x = np.random.default_rng(5), X.repeat(2000)
    chose = rng.random(len(x)) < 0.04 + 0.92 * special.ndtr(Z75 * (x + 0.2) / 0.15)
    plain, told, fitted = (
        choice.fit_probit(x, chose, lapse=lapse, n_resamples=199, rng=1)
        for lapse in (0, 0.08, "fit")
    )
    assert fitted.lapse == pytest.approx(0.08, abs=0.01)
    assert [told.threshold, fitted.threshold] == pytest.approx([0.15, 0.15], abs=0.01)
    assert plain.threshold > 0.2
    assert (plain.flags[0][:8], told.flags, fitted.flags) == ("Poor fit", (), ())


@pytest.mark.parametrize(
    ("yes", "kinds", "point", "threshold"),
    [
        ([0] * 6 + [10] * 8, ["Separation"], 0, 0),
        ([0] * 3 + [10] * 11, ["Separation"], (X[2] + X[3]) / 2, 0),
        ([0] * 6 + [4] + [10] * 7, ["Separation"], X[6], 0),
        ([10] * 14, ["Unidentified"], -np.inf, np.nan),
        ([0] * 14, ["Unidentified"], np.inf, np.nan),
        ([8] + [10] * 13, ["Unidentified"], -np.inf, np.nan),
        ([10] * 13 + [9], ["Unidentified"], -np.inf, np.nan),
        ([10] * 7 + [8] * 7, ["Reversed slope"], -np.inf, np.inf),
        ([10] * 7 + [0] * 7, ["Reversed slope"], np.nan, np.inf),
        ([9, 9, 8, 7, 6, 6, 5, 4, 4, 3, 2, 2, 1, 1], ["Reversed slope"], np.nan, np.inf),
        ([5] * 14, ["Reversed slope"], np.nan, np.inf),
        ([7, 8, 8, 9, 9, 9] + [10] * 8, ["Extrapolation"], None, None),
        ([5, 4, 5, 5, 5, 4, 5, 5, 6, 5, 5, 5, 6, 5], ["Unidentified"], None, None),
        ([0, 0, 10, 0, 10, 0, 10, 10, 0, 10, 10, 10, 10, 10], ["Poor fit"], None, None),
    ],
)
def test_odd_people_are_flagged_and_keep_their_rank(yes, kinds, point, threshold):
    found, ranks = fit(yes), scores(X, [TEN], [yes])[0]
    assert [flag.split(":")[0] for flag in found.flags] == kinds
    assert np.isnan(found.threshold) == (threshold is not None)
    if point is not None:
        np.testing.assert_allclose(ranks, [point, threshold])


@pytest.mark.parametrize("slip", range(14))
def test_one_slip_leaves_a_person_risk_averse_and_prints_no_absurd_limit(slip):
    found = fit([10 - (k == slip) for k in range(14)])
    low, high = found.point_of_equivalence_interval
    assert high < 0
    assert not low < -1000
    assert not any("Reversed" in flag for flag in found.flags)


def test_one_sided_choices_still_get_the_limits_that_they_have():
    always, step = fit([10] * 14), fit([0] * 6 + [10] * 8)
    assert np.isnan(always.point_of_equivalence_interval[0])
    assert always.point_of_equivalence_interval[1] == pytest.approx(X[0], abs=0.01)
    assert step.threshold_interval[0] == 0 < step.threshold_interval[1] < 0.1
    assert step.point_of_equivalence_interval == pytest.approx(X[5:7], abs=0.01)


@given(
    st.lists(st.tuples(st.integers(-20, 20), st.booleans()), min_size=1, max_size=40),
    st.sampled_from([0, 0.05, "fit"]),
)
def test_any_choices_give_a_fit_or_a_flag_and_a_mirror_image(trials, lapse):
    x, chose = np.transpose(trials) / [[10], [1]]
    a, b = (
        choice.fit_probit(*d, lapse=lapse, n_resamples=3, rng=1)
        for d in ((x, chose), (-x, 1 - chose))
    )
    assert a.flags or np.isfinite([a.threshold, a.point_of_equivalence]).all()
    for name in ("point_of_equivalence", "threshold"):
        low, high = getattr(a, f"{name}_interval")
        assert not getattr(a, name) < low - 1e-6
        assert not getattr(a, name) > high + 1e-6
    assert a.deviance == pytest.approx(b.deviance, abs=1e-5, nan_ok=True)
    assert a.threshold == pytest.approx(b.threshold, rel=1e-3, nan_ok=True)


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([0, 38], [0, 1]), {}, r"ev_ratio\[1\] is 38"),
        (([0, 1], [1, 2]), {}, r"chose_likelier\[1\] is 2"),
        (([0, 1], [1]), {}, "needs its partner"),
        (([0, 1], [0, 1]), {"lapse": 2}, "at most 0.5"),
        (([0, 1], [0, 1]), {"lapse": "free"}, "or the word fit"),
    ],
)
def test_bad_arguments(arguments, options, cause):
    with pytest.raises(nv.InputError, match=cause):
        choice.fit_probit(*arguments, **options)
