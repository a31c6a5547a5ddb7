"""From the two tests of curvature to the words of the verdict."""

import itertools
import math

import pytest

import naive
from geometry_support import geometry
from neurovalue.neural import CalibratedTest
from neurovalue.studies._geometry.verdict import _finding


def words_for(nonlinearity, bend, effect=0.2, interval=(0.1, 0.3)):
    """The finding, the headline and the explanation, from two p-values."""
    rest = {"pvalue_error": 0.001, "effect": effect, "interval": interval}
    tests = (
        CalibratedTest(pvalue=p, interval_over="sessions", **rest) for p in (nonlinearity, bend)
    )
    return _finding(*tests, 1000)


@pytest.mark.parametrize(
    ("nonlinearity", "bend", "finding"),
    [(0.05, 0.05, "curved"), (0.01, 0.06, "nonlinear"), (0.06, 0.01, "mixed"), (0.5, 0.5, "none")],
)
def test_the_finding_follows_from_both_tests(nonlinearity, bend, finding):
    found, _, explanation = words_for(nonlinearity, bend)
    assert found == finding
    assert explanation.endswith("(95% interval 10% to 30%, over sessions).")


def test_curved_never_stands_beside_too_little_variance():
    effects = [math.nan, 0, 0.2, 1]
    intervals = [(math.nan, math.nan), (0, 1), (0, 0.4)]
    for effect, interval in itertools.product(effects, intervals):
        finding, _, explanation = words_for(0.001, 0.001, effect, interval)
        assert finding == ("curved" if effect > 0 else "mixed")
        assert "too little" not in explanation


def test_noise_that_leaves_no_variance_gets_no_size_for_its_bend():
    verdict = geometry(naive.untidy(1, slope=0)).verdict
    assert verdict.finding == "none"
    assert "too little value-related variance" in verdict.explanation


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (
            {},
            "No clear drift was found in firing. The 20 neurons that were recorded together share",
        ),
        ({"drift": "walk"}, "Firing drifts over trials in 20 of 20 neurons"),
        ({"order": "blocks"}, "resampled in blocks of about 20."),
        ({"shared_gain": "fast"}, "recorded together, 20 share noise"),
    ],
)
def test_the_verdict_says_what_noise_was_found_and_what_was_done(model, words):
    assert words in geometry(naive.untidy(1, **model)).verdict.noise
