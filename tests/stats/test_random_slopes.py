"""Random slopes, against lme4 2.0.6. Its fits used bobyqa, and for glmer tolPwrss = 1e-12."""

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, special

import neurovalue as nv
from neurovalue.stats._panel import PanelData
from neurovalue.stats._random_slopes import _Design, _Laplace


def panel():
    """From RandomState, whose stream NumPy never changes."""
    rng = np.random.RandomState(3)
    g = np.arange(40).repeat(rng.randint(15, 45, 40))
    x, w = rng.normal([[2], [0]], 1, (2, len(g)))
    own = rng.normal(0, [1, 0.7, 0.5], (40, 3))[g]
    mean = own[:, 0] - 1 + (0.5 + own[:, 1]) * x + (own[:, 2] - 0.4) * w
    outcomes = {
        "y": mean + rng.normal(size=len(g)),
        "b": 1 * (rng.rand(len(g)) < special.expit(mean)),
    }
    return pd.DataFrame({"g": g, "x": x, "w": w, **outcomes})


TABLE = panel()


def logit(formula="b ~ x + w", slopes=("x", "w"), table=TABLE):
    return nv.stats.random_effects_logit(formula, table, group="g", slopes=slopes)


def test_the_linear_model_is_lmers():
    fit = nv.stats.random_effects_gls("y ~ x + w", TABLE, group="g", slopes=["x", "w"])
    assert list(fit.coef) == pytest.approx([-1.22371, 0.566461, -0.494347], abs=1e-5)
    assert list(fit.se) == pytest.approx([0.164899, 0.093996, 0.075578], rel=1e-4)
    assert list(fit.group_cov.iloc[1]) == pytest.approx([0.073008, 0.313902, -0.069647], abs=1e-4)
    assert fit.robust_se.to_numpy() == pytest.approx(fit.se, rel=0.05)
    assert nv.stats.random_effects_gls("y ~ x + w", TABLE, group="g").se.x < fit.se.x / 2


def test_the_logit_is_glmers():
    fit = logit()
    assert list(fit.coef) == pytest.approx([-1.197433, 0.495451, -0.482075], abs=1e-4)
    assert list(fit.se) == pytest.approx([0.209043, 0.135181, 0.107664], rel=1e-3)
    assert list(fit.group_cov.iloc[1]) == pytest.approx([0.002205, 0.436361, -0.129911], abs=1e-3)
    assert fit.loglik == pytest.approx(-645.561239, abs=1e-3)
    low, high = fit.bootstrap(n_resamples=15, rng=1).interval.loc["x"]
    assert low < fit.coef.x < high


def test_real_firms_give_lmers_fit(real_data):
    firms = pd.read_csv(real_data("panel/empluk_unbalanced.csv"))
    fit = nv.stats.random_effects_gls("emp ~ wage + output", firms, group="firm", slopes="wage")
    assert list(fit.coef) == pytest.approx([4.118536, -0.114956, 0.063873], abs=1e-5)
    assert list(fit.se) == pytest.approx([2.638451, 0.065527, 0.007973], rel=1e-3)


@pytest.mark.parametrize("seed", range(3))
def test_the_gradient_is_that_of_the_likelihood(seed):
    likelihood = _Laplace(_Design.of(PanelData.from_formula("b ~ x + w", TABLE[:200], "g"), ["x"]))
    theta = np.random.default_rng(seed).normal(size=6)
    numeric = optimize.approx_fprime(theta, lambda at: likelihood(at)[0].sum(), 1e-5)
    assert likelihood(theta)[1].sum(axis=0) == pytest.approx(numeric, abs=2e-3)


def test_slopes_that_do_not_differ_are_flagged():
    table = TABLE.assign(b=1 * (np.random.RandomState(1).rand(len(TABLE)) < 0.5))
    assert "singular" in logit(table=table).flags[0]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: logit(slopes="z"), "some of the terms x and w"),
        (lambda: logit("b ~ x + g", "g"), "g varies within no group"),
        (lambda: logit(table=TABLE[TABLE.g < 3]), "more than 3 groups"),
        (lambda: logit(slopes="x").likelihood_ratio(logit("b ~ x", None)), "same random slopes"),
    ],
)
def test_bad_slopes_name_their_cause(call, cause):
    with pytest.raises(nv.InputError, match=cause):
        call()
