"""What the rows of a table of spikes mean: which neuron each is, and which look it belongs to."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csgraph

from neurovalue.errors import InputError
from neurovalue.neural._recording import Recording
from neurovalue.results import Floats
from neurovalue.tables import Labels, Role, Table
from neurovalue.tables.sheet import quoted

Codes = NDArray[np.intp]

ROLES = (
    Role("neuron", "label"),
    Role("value", "number"),
    Role("count", "count"),
    Role("rate", "number", required=False, stands_in_for="count"),
    Role("session", "label", required=False),
    Role("trial", "label", required=False),
    Role("look", "label", required=False),
    Role("accepted", "flag", required=False),
)
_ROUNDING_IN_SPIKES = 0.03  # a rate saved with one decimal is this close, in a window of 0.6 s


@dataclass(frozen=True)
class Arranged:
    recording: Recording
    table: Table
    """With all that was dropped counted, and all that was assumed noted."""


def arrange(table: Table, *, tracked: bool = False, window_ms: float | None = None) -> Arranged:
    """Turn a table with the ROLES into a recording.

    A neuron's label is taken to hold within its session, unless `tracked`. `window_ms` turns rates
    into counts.
    """
    table = _with_neuron_names(_drop_missing(table, ["neuron", "session"]), tracked)
    firing_role = "count" if "count" in table.numbers else "rate"
    table = _drop_missing(table, ["value", firing_role, "trial", "look"])
    table, look = _number_looks(table, firing_role)
    value, firing = table.numbers["value"], table.numbers[firing_role]
    if value.min() == value.max():
        raise InputError(
            f"{table.source}: every row has the value {value[0]:g}, so there is no code for value "
            "to analyse. Check the value column, and any --where."
        )
    if window_ms is not None:
        firing = _counts_from_rates(table, window_ms)
    neurons = table.labels["neuron"]
    group = _groups(table)
    by_group = np.argsort(group, kind="stable")
    neuron = np.argsort(by_group)[neurons.codes]
    look = _combine(group[neurons.codes], look)
    rows = np.argsort(neuron * (look.max() + 1) + look, kind="stable")
    accepted = table.numbers.get("accepted")
    recording = Recording(
        names=tuple(neurons.names[i] for i in by_group),
        group=group[by_group],
        neuron=neuron[rows],
        look=look[rows],
        value=value[rows],
        firing=firing[rows],
        accepted=None if accepted is None else accepted[rows],
        is_count=firing_role == "count" or window_ms is not None,
    )
    return Arranged(recording, table)


def _noted(table: Table, note: str) -> Table:
    return replace(table, notes=(*table.notes, note))


def _drop_missing(table: Table, roles: list[str]) -> Table:
    for role in roles:
        if role in table.labels or role in table.numbers:
            table = table.drop(table.missing(role), f"{role} is missing")
    return table


def _ranks(keys: NDArray[np.intp]) -> Codes:
    """Each key's place among the distinct keys."""
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    return (np.cumsum(np.bincount(keys) > 0) - 1)[keys]


def _combine(first: Codes, *others: Codes) -> Codes:
    """One code for each distinct combination, in lexicographic order."""
    for codes in others:
        first = _ranks(first * (codes.max() + 1) + codes)
    return first


def _first_rows(codes: Codes) -> Codes:
    """For each code, the first row that has it."""
    first = np.full(codes.max() + 1, len(codes))
    np.minimum.at(first, codes, np.arange(len(codes)))
    return first


def _occurrence(codes: Codes) -> Codes:
    """How many earlier rows have each row's code."""
    order, sizes = np.argsort(codes, kind="stable"), np.bincount(codes)
    occurrence = np.empty_like(codes)
    occurrence[order] = np.arange(len(codes)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    return occurrence


def _with_neuron_names(table: Table, tracked: bool) -> Table:
    """Tell apart the neurons of different sessions that share a label."""
    neurons, sessions = table.labels["neuron"], table.labels.get("session")
    if sessions is None:
        if _combine(neurons.codes, table.sheet).max() > _ranks(neurons.codes).max():
            table = _noted(table, "Rows with one neuron label in several files are one neuron.")
        return _noted(
            table,
            "There is no session column, so the neurons count as recorded apart. If any were "
            "recorded together, add session and trial: shared noise can make p-values too small.",
        )
    pairs = _combine(sessions.codes, neurons.codes)
    if tracked or pairs.max() == _ranks(neurons.codes).max():
        return table
    names = tuple(
        f"{sessions.names[sessions.codes[row]]}/{neurons.names[neurons.codes[row]]}"
        for row in _first_rows(pairs)
    )
    return _noted(
        replace(table, labels={**table.labels, "neuron": Labels(pairs, names)}),
        "Some neuron labels occur in several sessions. They count as different neurons, named "
        "session/neuron. If they are the same cells, run with --tracked.",
    )


def _number_looks(table: Table, firing_role: str) -> tuple[Table, Codes]:
    """A code for each row, which the rows recorded together share, and no two of one neuron."""
    neuron, value = table.labels["neuron"].codes, table.numbers["value"]
    session = table.labels["session"].codes if "session" in table.labels else neuron
    if "trial" not in table.labels:
        # Sharing a flip is harmless between independent rows, so a wrong pairing does no harm.
        rank = np.unique(value, return_inverse=True)[1]
        if _combine(session, neuron).max() > _ranks(session).max():
            note = "There is no trial column, so a session's neurons are matched by the order in "
            table = _noted(table, note + "which each value occurs. Add trial if that order varies.")
        return table, _combine(session, rank, _occurrence(_combine(session, neuron, rank)))
    keys = [table.labels[role].codes for role in ("trial", "look") if role in table.labels]
    look = _combine(session, *keys)
    own = _combine(neuron, look)
    if own.max() + 1 == len(own):
        return table, look
    original, firing = _first_rows(own)[own], table.numbers[firing_role]
    repeated = original != np.arange(len(own))
    differs = (value != value[original]) | (firing != firing[original])
    if not differs.any():
        return table.drop(repeated, "duplicates an earlier row"), look[~repeated]
    if "look" in table.labels:
        row = int(differs.argmax())
        raise InputError(
            f"{table.place(row)}: neuron {quoted(table.labels['neuron'].names[neuron[row]])} has "
            f"another row for the same trial and look ({table.place(int(original[row]))}), with "
            "other numbers. If trial numbers restart, add a session column or renumber them."
        )
    note = (
        f"{repeated.sum():,} rows repeat a neuron's trial, and there is no look column. They count "
        "as further looks, in the order of the rows. If they come from other sessions, or are "
        "copies, correct the table."
    )
    return _noted(table, note), _combine(look, _occurrence(own))


def _groups(table: Table) -> Codes:
    """A number for each neuron, which those linked by a session share."""
    neurons, sessions = table.labels["neuron"], table.labels.get("session")
    n = len(neurons.names)
    if sessions is None:
        return np.arange(n)
    rows = _first_rows(_combine(neurons.codes, sessions.codes))
    links = (neurons.codes[rows], n + sessions.codes[rows])
    graph = coo_array((np.ones(len(rows)), links), shape=(n + len(sessions.names),) * 2)
    return csgraph.connected_components(graph, directed=False)[1][:n].astype(np.intp)


def _counts_from_rates(table: Table, window_ms: float) -> Floats:
    if "rate" not in table.numbers:
        raise InputError(
            f"{table.source} has counts, and --window-ms is for turning rates into counts. "
            "Leave it out, or choose the rates with --column rate=NAME."
        )
    rates = table.numbers["rate"]
    spikes = rates * (window_ms / 1000)
    counts = np.round(spikes)
    bad = (np.abs(spikes - counts) > _ROUNDING_IN_SPIKES * max(window_ms / 600, 1)) | (counts < 0)
    if bad.any():
        row = int(bad.argmax())
        raise InputError(
            f"{table.place(row)}: a rate of {rates[row]:g} Hz makes {spikes[row]:g} spikes in "
            f"{window_ms:g} ms, which is not a count. Correct --window-ms, or leave it out if the "
            "rates were smoothed or normalised."
        )
    return counts
