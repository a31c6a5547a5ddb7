"""Prospect theory: its values, the recovery of known choosers, and two published data sets."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import naive
import neurovalue as nv
from neurovalue import choice
from neurovalue.choice import _held_out
from neurovalue.choice._value import WEIGHTINGS, Outcomes, as_row

chances, amounts = st.sampled_from([0, 0.01, 0.3, 0.5, 0.85, 1]), st.integers(-9, 9)
gambles = st.tuples(chances, amounts, amounts)
VALUES = {"exponent": 0.8, "gamma": 0.6, "loss_aversion": 2.1, "loss_gamma": 1.3}


@pytest.fixture
def two_folds(monkeypatch):
    """The fits to all trials do not depend on the folds, which take most of the time."""
    monkeypatch.setattr(_held_out, "FOLDS", 2)


@given(gambles, gambles, st.sampled_from(WEIGHTINGS))
def test_values_follow_the_definition_and_slopes_their_differences(a, b, weighting):
    pair, otherwise = np.array([[*a[:2], *b[:2]]], float), np.array([[a[2], b[2]]], float)
    rows = as_row({"sensitivity": 3, "bias": 0.2, **VALUES}) + 1e-6 * np.eye(7, 6, -1)
    odds, slopes = (
        Outcomes.of(pair, 9, otherwise).take(np.zeros((7, 1), int)).log_odds(rows, weighting)
    )
    first, second = (
        naive.prospect_value([(m / 9, p), (other / 9, 1 - p)], **VALUES, weighting=weighting)
        for p, m, other in (a, b)
    )
    assert odds[0, 0] == pytest.approx(0.2 + 3 * (first - second), abs=1e-9)
    assert [s[0, 0] for s in slopes] == pytest.approx((odds[1:, 0] - odds[0, 0]) / 1e-6, abs=1e-4)


def test_a_chooser_with_losses_is_recovered():
    rng = np.random.default_rng(1)
    p, (m, other) = rng.uniform(0.05, 0.95, (2, 120)).round(2), rng.integers(-99, 99, (2, 2, 120))
    first, second = (
        np.array(
            [
                naive.prospect_value([(x / 99, q), (y / 99, 1 - q)], **VALUES, weighting="prelec")
                for q, x, y in zip(*g, strict=True)
            ]
        )
        for g in zip(p, m, other, strict=True)
    )
    table = pd.DataFrame(np.r_[p, m, other].T, columns=["p1", "p2", "m1", "m2", "else1", "else2"])
    table = table.assign(gap=first - second, subject=1).loc[np.arange(120).repeat(100)]
    table["choice"] = np.where(rng.logistic(size=len(table)) < 4 * table.gap, "A", "B")
    fit = choice.prospect_theory(table, choice_labels="A,B", rng=1).pooled
    assert fit.flags == ()
    for name, truth in VALUES.items():
        assert getattr(fit, name) == pytest.approx(truth, rel=0.1)
        assert fit.intervals[name][0] < truth < fit.intervals[name][1]


def test_shrinkage_comes_nearer_the_truth_and_predicts_better():
    made = nv.simulate.risky_choice(observer="prospect", people=30, rng=1)
    theory = nv.studies.risk(made.trials, n_resamples=9, rng=1).prospect
    truth = made.observers.set_index("subject").exponent
    own, shrunk = (
        np.median([abs(np.log(fit.exponent / truth[name])) for name, fit in fits.items()])
        for fits in (theory.subjects, theory.shrunk)
    )
    assert shrunk < 0.25 < own
    assert theory.typical.exponent / theory.typical.gamma == pytest.approx(0.6 / 0.75, rel=0.1)
    score = {(h.level, h.model): h for h in theory.held_out}
    pooled, own, shrunk = (
        score[k, "prospect theory"].loglik for k in ("pooled", "person", "shrunk")
    )
    assert pooled < own < shrunk
    assert score["shrunk", "expected value"].theory_advantage.interval[0] > 0
    assert "exponent from a change in the gamma" in theory.pooled.flags[0]
    assert np.isnan([fit.intervals["exponent"] for fit in theory.subjects.values()]).all()


def test_more_parameters_gain_nothing_on_held_out_choices_by_expected_value():
    truth = {"exponent": 1, "gamma": 1, "spread": 0, "sensitivity": 5}
    trials = nv.simulate.risky_choice(
        observer="prospect", people=4, blocks=1, rng=2, **truth
    ).trials
    theory = nv.studies.risk(trials, n_resamples=9, rng=1).prospect
    (rival,) = (h for h in theory.held_out if (h.level, h.model) == ("person", "expected value"))
    assert rival.theory_advantage.mean < 0


def test_a_chooser_without_noise_has_no_maximum():
    trials = nv.simulate.risky_choice(people=1, blocks=1, rng=1).trials
    trials["choice"] = np.where(trials.p1 * trials.m1 > trials.p2 * trials.m2, 1, 2)
    fit = choice.prospect_theory(trials, rng=1).pooled
    assert fit.flags[0].startswith("No maximum")
    assert np.isnan(list(fit.intervals.values())).all()


def test_rieskamp_2008(real_data, two_folds):
    folder = real_data("risk/rieskamp2008")
    a, b, chose_b = (
        np.loadtxt(folder / f"{n}.txt") for n in ("GambleA", "GambleB", "Rieskamp_data")
    )
    pairs = pd.DataFrame(
        np.c_[a[:, :3], b[:, :3]], columns=["m1", "p1", "else1", "m2", "p2", "else2"]
    )
    table = pd.concat(pairs.assign(subject="pooled", choice=1 + own) for own in chose_b.T)
    fit = choice.prospect_theory(table, weighting="tversky-kahneman", rng=1).pooled
    found = fit.exponent, fit.loss_aversion, fit.gamma, fit.loss_gamma
    assert found == pytest.approx((0.912, 0.996, 0.683, 0.764), abs=5e-4)
    assert (fit.loglik, fit.flags) == (pytest.approx(-3073.55, abs=0.005), ())


def test_tom_2007(real_data, two_folds):
    files = sorted(real_data("risk/tom2007").glob("*.tsv"))
    events = pd.concat(pd.read_csv(file, sep="\t").assign(subject=file.name[:6]) for file in files)
    table = events.assign(p1=0.5, m1=events.gain, else1=-events.loss, p2=1, m2=0)
    options = {"columns": {"choice": "respcat"}, "choice_labels": (1, 0), "weighting": "linear"}
    with pytest.raises(nv.InputError, match=r"row 0 .*'-1' is neither '1' nor '0'"):
        choice.prospect_theory(table, **options)
    options |= {"where": {"respcat": [0, 1]}, "rng": 1}
    people = choice.prospect_theory(table, exponent=1, bias=True, **options).subjects
    assert np.median([p.loss_aversion for p in people.values()]) == pytest.approx(1.937, abs=5e-4)
    (flag,) = choice.prospect_theory(table.assign(subject=1), **options).pooled.flags
    assert flag.startswith("No maximum: the fit is still improving as the exponent falls")
