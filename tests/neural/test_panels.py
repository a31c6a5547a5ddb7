"""Which neurons are laid side by side, and that the work grows only as the rows do."""

import numpy as np
import pytest

import naive
from neurovalue.neural._calibrated import series
from neurovalue.neural._calibrated.flips import both_kinds
from neurovalue.neural._calibrated.prepare import prepare
from neurovalue.neural._calibrated.question import Question


def population(table, **options):
    arranged = naive.arranged(table, **options)
    return prepare(arranged.recording, arranged.design)


def sizes(found):
    return [len(prepared.panel.series) for prepared in found.panels]


def assert_work_is_bounded_by(rows, found):
    """The cells that are fitted, and the sums that each flip reads."""
    assert sum(prepared.firing.size for prepared in found.panels) == rows
    for flips in both_kinds(Question.of("bend", found).hypothesis):
        assert flips.panels["units"] @ flips.panels["series"] <= 1.1 * rows


@pytest.mark.parametrize("numbers", ["trial + 30 * neuron", "240 * trial + neuron"])
def test_neurons_that_share_a_session_label_but_no_trials_are_each_alone(numbers):
    table = naive.untidy(1, sessions=240, neurons=1, trials=30)
    found = population(table.assign(session=0, trial=table.eval(numbers)))
    assert sizes(found) == [1] * 240
    assert_work_is_bounded_by(len(table), found)


def test_a_chain_of_tracked_days_has_a_panel_for_each_day():
    table = naive.untidy(1, sessions=100, neurons=3, trials=30)
    found = population(table.eval("neuron = session + neuron % 3"), tracked=True)
    assert sizes(found) == [3] * 100
    assert_work_is_bounded_by(len(table), found)


def test_neurons_that_overlap_in_a_chain_fill_at_least_half_of_their_panels():
    table = naive.untidy(1, neurons=60, trials=640)
    table = table[(table.trial - 10 * table.neuron).between(0, 39)]
    found = population(table)
    assert sum(sizes(found)) == 60
    assert max(sizes(found)) > 1
    assert sum(prepared.firing.size for prepared in found.panels) <= 2 * len(table)


def test_a_large_session_is_cut_into_panels_that_share_their_signs(monkeypatch):
    monkeypatch.setattr(series, "MOST_TOGETHER", 8)
    found = population(naive.untidy(1, neurons=20))
    assert sizes(found) == [7, 7, 6]
    for flips in both_kinds(Question.of("bend", found).hypothesis):
        assert len(np.unique(flips.panels[["stream", "first_unit", "units"]])) == 1


def test_a_gap_is_filled_from_the_neurons_own_line():
    table = naive.untidy(1, neurons=4, missing=0.2)
    (prepared,) = population(table).panels
    panel = prepared.panel
    for neuron, own in table.groupby("neuron"):
        row = [one.neuron for one in panel.series].index(neuron)
        line = np.polyval(np.polyfit(own.value, own["count"], 1), panel.value)
        line[panel.seen[row]] = own["count"]
        expected = (line - own["count"].mean()) / own["count"].std(ddof=0)
        assert prepared.firing[row] == pytest.approx(expected, abs=1e-6)
