"""How to allow for a column that the user did not name, or why there is no sense in it."""

import math
from collections.abc import Sequence

import numpy as np

from neurovalue._results import Floats
from neurovalue.neural._calibrated.series import Series
from neurovalue.neural._calibrated.vectors import extend, off, span, squares
from neurovalue.neural._design import MOST_COVARIATE_LEVELS, MOST_PATHS, TrialDesign
from neurovalue.neural._recording import SpikeRecording
from neurovalue.tables import Labels
from neurovalue.tables._codes import Codes
from neurovalue.tables._further import Further, is_missing

_FEW_NUMBERS = 4  # a column with no more may be a code for a kind
_NEARLY_ALL = 0.98  # of a column's variance
_FOLLOWS_FIRING = 0.9
_CLEAR_SLOPES = 3  # standard errors
_MOST_SAMPLED = 24  # series, for questions that any few of them answer


def why_not_allow_for(
    column: Further, recording: SpikeRecording, design: TrialDesign, series: Sequence[Series]
) -> str | None:
    """`column` has an entry for each row of the table."""
    cells = np.where(is_missing(column), np.nan, _cells(column))[recording.origin]
    varying = [one for one in series if _varies(cells[one.rows])]
    if not varying:
        return "it is the same in all trials of a neuron, so it is held equal already"
    if isinstance(column, Labels):
        if len(column.names) > MOST_COVARIATE_LEVELS:
            return f"it is text with {len(column.names):,} levels"
        return None
    sample = varying[:: math.ceil(len(varying) / _MOST_SAMPLED)]
    sample_rows = [one.rows[~np.isnan(cells[one.rows])] for one in sample]
    by_firing = [_explained(cells[rows], recording.firing[rows][None]) for rows in sample_rows]
    if np.mean(by_firing) > _FOLLOWS_FIRING:
        return "it is another measure of the firing itself"
    by_value = [_explained(cells[rows], _curves(recording, design, rows)) for rows in sample_rows]
    if np.mean(by_value) > _NEARLY_ALL and not _is_coarser(cells, recording.value, sample_rows):
        return "it is another measure of value, and cannot be told from it"
    return None


def _cells(column: Further) -> Floats | Codes:
    return column.codes if isinstance(column, Labels) else column


def _varies(cells: Floats) -> bool:
    return bool(np.fmin.reduce(cells) < np.fmax.reduce(cells))


def _is_coarser(cells: Floats, value: Floats, samples: Sequence[Codes]) -> bool:
    """Whether the column sorts the values into a few kinds, as a code for the juice would."""
    kinds = max(len(np.unique(cells[rows])) for rows in samples)
    return kinds <= _FEW_NUMBERS and kinds < max(len(np.unique(value[rows])) for rows in samples)


def _explained(cells: Floats, terms: Floats) -> float:
    """The share of the cells' variance, beyond what so many terms would explain of noise."""
    centred = (cells - cells.mean())[None]
    model = span(np.concatenate([np.ones_like(centred), terms]))
    free = len(cells) - len(model)
    if free < 1:
        return 0
    left = float(squares(off(model, centred))[0] / max(squares(centred)[0], 1e-300))
    return 1 - left * (len(cells) - 1) / free


def _curves(recording: SpikeRecording, design: TrialDesign, rows: Codes) -> Floats:
    """A polynomial of the fourth degree in value, for each path."""
    value = recording.value[rows]
    value = (value - value.mean()) / (np.ptp(value) or 1)
    powers = np.ascontiguousarray(np.vander(value, 5, increasing=True).T)
    if design.within is None:
        return powers
    members = _members(design.within.codes[recording.origin[rows]])
    return np.asarray((members[:, None] * powers).reshape(-1, len(rows)))


def _members(codes: Codes) -> Floats:
    return np.asarray(codes == np.unique(codes)[:, None], np.float64)


def allowing_for(
    column: Further, recording: SpikeRecording, design: TrialDesign, series: Sequence[Series]
) -> tuple[TrialDesign, bool]:
    """The design with that column, and whether each of its levels has a path of its own.

    A kind gets its own paths if firing has a different slope in each. Otherwise it only shifts
    firing, since splitting the values for nothing would throw away most of the power. No row is
    dropped: a missing cell is a level of its own.
    """
    kinds = _as_kinds(column)
    if kinds and len(kinds.names) * design.paths <= MOST_PATHS:
        if _slopes_differ(kinds, recording, design, series):
            return design.split_by(kinds), True
        return design.holding_equal(kinds), False
    if kinds:
        return design.holding_equal(kinds), False
    numbers = np.asarray(_cells(column), np.float64)
    missing = np.isnan(numbers)
    if not missing.any():
        return design.holding_equal(numbers), False
    filled = np.where(missing, np.nanmean(numbers), numbers)
    return design.holding_equal(filled, missing.astype(np.float64)), False


def _as_kinds(column: Further) -> Labels | None:
    if not isinstance(column, Labels) and len(np.unique(column[~np.isnan(column)])) > _FEW_NUMBERS:
        return None
    levels, codes = np.unique(_cells(column), return_inverse=True)
    return Labels(codes, ("",) * len(levels))


def _slopes_differ(
    kinds: Labels, recording: SpikeRecording, design: TrialDesign, series: Sequence[Series]
) -> bool:
    """An F test, pooled over neurons, of a slope for each kind beyond one curve for all."""
    gained = 0.0
    df = 0
    for one in series:
        members = _members(kinds.codes[recording.origin[one.rows]])
        curves = _curves(recording, design, one.rows)
        model = span(np.concatenate([curves, members]))
        slopes = extend(model, members * recording.value[one.rows])
        residuals = off(model, recording.firing[one.rows][None])
        terms = int(slopes.any(axis=1).sum())
        energy = float(squares(residuals @ slopes.T)[0])
        error = float(squares(residuals)[0]) - energy
        free = len(one.rows) - len(model) - terms
        if free > 2 and error > 0:
            gained += energy * (free - 2) / error
            df += terms
    return gained - df > _CLEAR_SLOPES * math.sqrt(2 * df)
