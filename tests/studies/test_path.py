"""The picture of the claim, and each neuron's part in it."""

import numpy as np
import pytest

import naive
from geometry_support import geometry, table_of

LEVELS = np.linspace(0, 6, 7)
LINE = LEVELS - 3
ARCH = np.mean(LINE**2) - LINE**2
SLOPES = np.resize([1, -1], (20, 1))
BENDS = np.resize([1, 1, -1, -1], (20, 1))


def counts(bend, is_bent=True, *, sessions=1):
    """Every neuron has a slope of 2 spikes, and an arch that is orthogonal to it over neurons."""
    rng = np.random.default_rng(1)
    session = np.arange(20) % sessions
    level = rng.permuted(np.tile(np.arange(420) % 7, (sessions, 1)), axis=1)[session]
    means = 20 + 2 * SLOPES * LINE[level] + bend * BENDS * ARCH[level] * is_bent
    table = table_of(np.arange(420), rng.poisson(means), "count")
    return table.assign(value=LEVELS[level].ravel(), session=session[table.neuron])


@pytest.mark.parametrize(("bend", "sessions"), [(0.2, 1), (0.6, 20), (0.6, 1)])
def test_the_path_recovers_a_known_bend_in_hertz(bend, sessions):
    picture = geometry(counts(bend, sessions=sessions), window_ms=250).picture
    (path,) = picture.paths
    assert (picture.unit, path.level) == ("Hz", None)
    assert path.value.tolist() == LEVELS.tolist()
    assert path.along_line == pytest.approx(4 * 2 * LINE, abs=2)  # four standard errors
    assert (np.abs(path.off_line - 4 * bend * ARCH) < path.off_line_margin).all()
    assert (path.off_line_margin < 2).all()


def test_a_straight_code_is_flat_within_its_margin():
    (path,) = geometry(counts(0)).picture.paths
    assert (np.abs(path.off_line) < path.off_line_margin).all()
    assert (path.off_line_margin < 0.4).all()


def test_uneven_spacing_lies_along_the_line_and_not_off_it():
    rng = np.random.default_rng(2)
    level = rng.permutation(np.arange(420) % 7)
    spacing = 6 * np.sqrt(LEVELS)
    spacing -= spacing.mean()
    table = table_of(LEVELS[level], rng.normal(SLOPES * spacing[level], 3))
    picture = geometry(table).picture
    (path,) = picture.paths
    assert picture.unit == "units of rate"
    assert path.along_line == pytest.approx(spacing, abs=0.3)
    assert (np.abs(path.off_line) < path.off_line_margin).all()


def test_counts_and_rates_in_one_window_draw_one_path():
    table = counts(0.5)
    rates = table.assign(rate=4 * table["count"]).drop(columns="count")
    in_spikes = geometry(table).picture
    in_hertz = geometry(rates, window_ms=250).picture
    assert (in_spikes.unit, in_hertz.unit) == ("spikes a trial", "Hz")
    assert in_hertz.paths[0].off_line == pytest.approx(4 * in_spikes.paths[0].off_line)


def test_each_level_of_within_has_its_own_path():
    is_bent = np.arange(420) < 210
    table = counts(0.8, is_bent, sessions=20)
    table["juice"] = np.where(is_bent[table.trial], "apple", "grape")
    apple, grape = geometry(table, within="juice").picture.paths
    assert (apple.level, grape.level) == ("apple", "grape")
    assert apple.off_line == pytest.approx(0.8 * ARCH, abs=0.5)
    assert grape.off_line == pytest.approx(0 * ARCH, abs=0.5)


def test_continuous_values_are_drawn_at_eleven_of_them():
    table = naive.untidy(1, bend=0.4)
    (path,) = geometry(table).picture.paths
    assert len(path.value) == 11
    assert np.isin(path.value, table.value).all()
    assert np.corrcoef(path.along_line, path.value)[0, 1] > 0.95


def test_one_neuron_has_no_path_and_no_contributions():
    found = geometry(naive.untidy(1, neurons=1))
    assert (found.picture, found.contributions) == (None, None)


def test_the_contributions_name_the_bent_neurons_and_add_up_to_the_effect():
    is_bent = np.arange(20)[:, None] < 4
    found = geometry(counts(1, is_bent))
    neurons = found.contributions.neurons
    off_line = np.array([neuron.off_line for neuron in neurons])
    along_line = np.array([neuron.along_line for neuron in neurons])
    assert {neuron.neuron for neuron in neurons[:4]} == {"0", "1", "2", "3"}
    assert {(neuron.session, neuron.trials) for neuron in neurons} == {("0", 420)}
    assert found.contributions.holding_half in (2, 3)
    # The variances are 12 for the arch, 16 for the line and 20 for the noise.
    assert off_line[:4].mean() == pytest.approx(12 / 48, abs=0.04)
    assert along_line[4:].mean() == pytest.approx(16 / 36, abs=0.02)
    assert [neuron.share_of_bend for neuron in neurons] == pytest.approx(off_line / off_line.sum())
    assert off_line.sum() / (off_line + along_line).sum() == pytest.approx(
        found.curvature.bend.effect
    )


def test_a_tracked_neuron_contributes_once_with_all_of_its_sessions():
    table = naive.untidy(1, sessions=2, neurons=5, trials=100, bend=0.4, tracked=True)
    neurons = geometry(table, tracked=True).contributions.neurons
    assert [(neuron.session, neuron.trials) for neuron in neurons] == [("0, 1", 200)] * 5
