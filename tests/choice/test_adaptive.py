"""The adaptive test: in Python, in simulation and on the rig."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import neurovalue as nv
from neurovalue.choice._pairs import better
from neurovalue.choice._reconstruction import CONTROLS, EXPERIMENTAL
from neurovalue.choice._staircase import LEAST_TRIALS, MOST_TRIALS, Staircases


def answer(pair, rng, point=-0.5, threshold=0.2):
    p1, m1, p2, m2 = pair
    ratio = 2 * (p1 * m1 - p2 * m2) / (p1 * m1 + p2 * m2)
    if (p1 - p2) * (m1 - m2) >= 0:
        return 1 if ratio > 0 else 2
    lead = ratio - point * np.sign(p1 - p2)
    return 1 if rng.random() < special.ndtr(0.6745 * lead / threshold) else 2


def run(test, rng):
    shown = []
    while not test.finished:
        shown.append(test.next())
        test.update(answer(test.next(), rng))
    return shown


def test_the_information_is_the_expected_fall_in_entropy():
    staircase = Staircases(np.array([-0.5, 0.0, 0.7]), 1)
    staircase.update(np.array([0]), np.array([True]))
    weights = staircase._weights[0].astype(float)

    def entropy_given_the_lapse(joint):
        return special.entr(joint).sum() - special.entr(joint.sum(axis=1)).sum()

    for chance, found in zip(staircase._tables.chances, staircase.information()[0], strict=True):
        outcomes = [weights * chance, weights * (1 - chance)]
        after = sum(map(entropy_given_the_lapse, outcomes))
        assert found == pytest.approx(entropy_given_the_lapse(weights) - after, abs=1e-4)


def test_it_finds_a_person_and_stops():
    test = nv.choice.Adaptive(controls=1 / 6, rng=1)
    shown = run(test, np.random.default_rng(1))
    found = test.estimate()
    assert LEAST_TRIALS <= found.trials <= MOST_TRIALS
    assert found.controls == len(shown) // 6 == (~np.isnan(better(np.array(shown)))).sum()
    assert found.point_of_equivalence_interval[0] < -0.5 < found.point_of_equivalence_interval[1]
    assert found.threshold_interval[0] < 0.2 < found.threshold_interval[1]
    assert 0.3 < np.mean([p1 > p2 for p1, _, p2, _ in shown]) < 0.7
    assert shown == run(nv.choice.Adaptive(controls=1 / 6, rng=1), np.random.default_rng(1))


def test_it_keeps_to_the_given_trade_offs_unless_controls_are_asked_for():
    shown = run(nv.choice.Adaptive([*EXPERIMENTAL, *CONTROLS], rng=2), np.random.default_rng(2))
    assert all(pair in EXPERIMENTAL or pair[2:] + pair[:2] in EXPERIMENTAL for pair in shown)


def test_a_mistake_is_named_and_costs_nothing():
    test = nv.choice.Adaptive(rng=1)
    with pytest.raises(nv.InputError, match="Call next"):
        test.update(1)
    pair = test.next()
    for choice in (0, "left", True, None):
        with pytest.raises(nv.InputError, match="choice must be 1 or 2"):
            test.update(choice)
    assert (test.next(), test.estimate().trials) == (pair, 0)
    with pytest.raises(nv.InputError, match="rows of four numbers"):
        nv.choice.Adaptive([(0.7, 1, 0.3)])
    with pytest.raises(nv.InputError, match="two or more EV-ratios"):
        nv.choice.Adaptive(CONTROLS)


def test_simulated_tests_are_short_and_the_published_fit_is_withheld():
    made = nv.simulate.risky_choice(people=12, adaptive=True, rng=1)
    found = nv.studies.risk(made.trials, n_resamples=9, rng=1)
    points = [s.pooled.point_of_equivalence for s in found.subjects]
    assert np.median(np.abs(points - made.observers.point_of_equivalence)) < 0.09
    assert all(s.trials <= MOST_TRIALS and s.controls.passed for s in found.subjects)
    assert "adaptive test" in found.verdict.published


def test_the_rig_runs_it_and_replays_it(tmp_path):
    quick = dict.fromkeys(["cross_ms", "information_ms", "feedback_ms"], 10)
    task = nv.tasks.risky_choice(adaptive=True, **quick)
    summary = nv.rig.run(task, simulate=True, subject="NA", out=tmp_path, rng=1)
    assert nv.rig.replay(tmp_path).identical
    found = nv.studies.risk(summary.table, where={"subject": "NA"}, n_resamples=9, rng=1)
    (person,) = found.subjects
    assert person.trials + person.controls.trials == len(pd.read_csv(summary.table))
    assert LEAST_TRIALS <= person.trials <= MOST_TRIALS
    assert "adaptive test" in found.verdict.published
    assert found.response_times.people[0].trials == summary.rows
