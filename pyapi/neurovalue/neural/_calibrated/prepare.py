"""From a recording to panels whose noise is white, over trials and over neurons."""

import collections
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from neurovalue._results import Floats
from neurovalue.neural._calibrated.drift import Drift, Pace, fit_drift, pace_of
from neurovalue.neural._calibrated.panels import Panel, Rows, panel_of, rows_of
from neurovalue.neural._calibrated.series import Series, cut_into_series, together
from neurovalue.neural._calibrated.shared_noise import SharedNoise, fit_shared_noise
from neurovalue.neural._calibrated.vectors import extend, flat, joined, off, span, squares
from neurovalue.neural._design import TrialDesign
from neurovalue.neural._recording import Exclusion, SpikeRecording
from neurovalue.stats._regression import has_three_values

LEAST_TRIALS = 6
NO_NOISE = "has no trial-to-trial noise to resample"
TOO_MANY_TERMS = "has too few trials for its covariates and levels"
_LEAST_FREE = 4  # degrees of freedom, once a line is fitted
_LEAST_RESIDUAL = 1e-14  # of a series' variance


@dataclass(frozen=True)
class Prepared:
    """A panel, with its design after the drift's filter."""

    panel: Panel
    pace: Pace
    drift: Drift
    noise: SharedNoise
    nuisance: Floats
    """Orthonormal."""
    powers: Floats
    """(paths, DEGREE, trials)."""
    firing: Floats
    """(series, trials), with any gaps filled along a line in value."""

    def firing_under(self, terms: Floats) -> Floats:
        """The same firing, with its gaps filled along these unfiltered terms (..., trials)."""
        if self.panel.is_complete:
            return self.firing
        return self.drift.filtered(self.panel.completed(terms))

    # The tests must measure noise under their null, where a strong bend passes for some. What is
    # reported and drawn rests on the noise that no polynomial in value explains.

    @cached_property
    def noise_beyond_value(self) -> SharedNoise:
        if not len(self.noise.sizes):
            return self.noise
        model = joined(self.nuisance, extend(self.nuisance, flat(self.powers)))
        residuals = off(model, self.firing_under(self.panel.powers))
        free = len(self.panel.time) - len(model)
        return fit_shared_noise(residuals, free) if free >= _LEAST_FREE else self.noise

    @cached_property
    def drifts_beyond_value(self) -> bool:
        if not (self.drift.is_clear and self.pace.is_slow):
            return self.drift.is_clear
        model = self.panel.with_terms(self.panel.powers)
        return fit_drift(off(model, self.panel.completed(self.panel.powers)), model).is_clear


@dataclass(frozen=True)
class PreparedPopulation:
    """All that can be tested of a recording."""

    panels: Sequence[Prepared]
    left_out: Sequence[tuple[Series, str]]
    """With the reasons."""
    rows: Rows | None

    def without(self, is_unwanted: Callable[[Series], bool]) -> "PreparedPopulation":
        """Only the panels that lose some of their series are prepared again."""
        whole = []
        broken = []
        for prepared in self.panels:
            kept = [one for one in prepared.panel.series if not is_unwanted(one)]
            if len(kept) == len(prepared.panel.series):
                whole.append(prepared)
            elif kept:
                broken.append(kept)
        again = prepare_sets(broken, self.rows).panels if self.rows else []
        return PreparedPopulation([*whole, *again], self.left_out, self.rows)


def prepare(recording: SpikeRecording, design: TrialDesign) -> PreparedPopulation:
    """For the tests of curvature."""
    usable = []
    left_out = []
    for one in cut_into_series(recording, design):
        if reason := _why_untestable(recording, one):
            left_out.append((one, reason))
        else:
            usable.append(one)
    if not usable:
        return PreparedPopulation([], left_out, None)
    rows = rows_of(recording, design)
    found = prepare_sets(together(usable, rows.cell), rows)
    return PreparedPopulation(found.panels, [*left_out, *found.left_out], rows)


def _why_untestable(recording: SpikeRecording, one: Series) -> str | None:
    if reason := recording.why_unusable(one.rows):
        return reason
    value = recording.value[one.rows]
    if not has_three_values(value):
        if len(np.unique(value.astype(np.float32))) < 3:
            return "saw fewer than 3 distinct values"
        return "saw a value so far out that the others cannot be told apart"
    return f"has fewer than {LEAST_TRIALS} trials" if len(value) < LEAST_TRIALS else None


def prepare_sets(sets: Iterable[Sequence[Series]], rows: Rows) -> PreparedPopulation:
    """A panel for each set of series, without those that a line in value leaves nothing of."""
    panels = []
    left_out = []
    waiting = collections.deque(sets)
    while waiting:
        panel = panel_of(waiting.popleft(), rows)
        by_degree = panel.powers.swapaxes(0, 1)
        polynomials = extend(panel.nuisance, flat(by_degree))
        line = joined(panel.nuisance, polynomials[: rows.paths])
        firing = panel.completed(by_degree[0])
        residuals = off(line, firing)
        reasons = _why_nothing_is_left(panel, residuals, len(line))
        if any(reasons):
            pairs = list(zip(panel.series, reasons, strict=True))
            left_out += [(one, reason) for one, reason in pairs if reason]
            if others := [one for one, reason in pairs if not reason]:
                waiting.appendleft(others)
            continue
        pace = Pace(block=1, is_slow=False)
        drift = Drift()
        if rows.in_order:
            pace = pace_of(polynomials)
            drift = fit_drift(residuals, line)
        if drift.gain is not None and (drift.is_clear or pace.is_slow):
            panels.append(_filtered(panel, pace, drift, firing))
        else:
            noise = fit_shared_noise(residuals, len(panel.time) - len(line))
            panels.append(
                Prepared(panel, pace, Drift(), noise, panel.nuisance, panel.powers, firing)
            )
    return PreparedPopulation(panels, left_out, rows)


def _why_nothing_is_left(panel: Panel, residuals: Floats, terms: int) -> list[str | None]:
    if panel.own_covariates is not None:
        terms += panel.own_covariates.shape[1]
    reasons: list[str | None] = []
    for one, error in zip(panel.series, squares(residuals).tolist(), strict=True):
        if len(one.rows) - terms < _LEAST_FREE:
            reasons.append(TOO_MANY_TERMS)
        else:
            reasons.append(NO_NOISE if error < _LEAST_RESIDUAL * len(one.rows) else None)
    return reasons


def _filtered(panel: Panel, pace: Pace, drift: Drift, firing: Floats) -> Prepared:
    nuisance = span(drift.filtered(panel.nuisance))
    powers = drift.filtered(panel.powers)
    firing = drift.filtered(firing)
    line = joined(nuisance, extend(nuisance, powers[:, 0]))
    noise = fit_shared_noise(off(line, firing), len(panel.time) - len(line))
    return Prepared(panel, pace, drift, noise, nuisance, powers, firing)


def exclusions(
    recording: SpikeRecording,
    design: TrialDesign,
    used: Iterable[Series],
    left_out: Iterable[tuple[Series, str]],
    analysis: str,
) -> tuple[Exclusion, ...]:
    """An entry for each neuron that was not used, and for each lost session of a tracked one."""
    used_neurons = {one.neuron for one in used}
    lost = collections.defaultdict(list)
    for one, reason in left_out:
        lost[one.neuron].append((one, reason))
    entries = []
    for neuron, name in enumerate(recording.names):
        if neuron not in used_neurons:
            reason = lost[neuron][0][1] if lost[neuron] else "has no usable trials"
            if len(lost[neuron]) > 1:
                reason = f"cannot be tested in any session alone (in one, it {reason})"
            entries.append(Exclusion(neuron=name, excluded_from=(analysis,), reason=reason))
            continue
        for one, reason in lost[neuron]:
            part = f"{analysis} in session {design.session.names[one.session]}"
            entries.append(Exclusion(neuron=name, excluded_from=(part,), reason=reason))
    return tuple(entries)
