"""Event-related averages of one series."""

from collections.abc import Mapping
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from neurovalue._checks import finite_array, numbers, real_number
from neurovalue._errors import InputError
from neurovalue._results import Floats, Result, result
from neurovalue._wording import number
from neurovalue.stats._means import known_mean

Baseline = Literal["file", "epoch"]
TIMES_S = np.arange(-2.0, 19.0)
PERCENT = "% signal change"
OWN_UNITS = "the data's own units"


@result
class EventAverage(Result):
    """The mean course of a series around events, from `event_average`.

    Attributes
    ----------
    times_s : numpy.ndarray
        (times,): from each event's onset.
    mean : mapping
        (times,) for each condition.
    standard_error : mapping
        (times,) for each condition: over trials, or in a group's result over people.
    trials : mapping
        Those with a baseline. One near the run's end counts for as long as it lasts.
    unit : str
        Percent change, or the series' own.
    declined : str or None
        Why the unit is not percent change.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovalue as nv
    >>> average = nv.fmri.event_average(100 + np.sin(np.arange(60)), {"face": [10, 40]}, tr_s=2)
    >>> average.trials
    {'face': 2}
    """

    times_s: Floats
    mean: Mapping[str, Floats]
    standard_error: Mapping[str, Floats]
    trials: Mapping[str, int]
    unit: str
    declined: str | None = None

    def to_frame(self) -> pd.DataFrame:
        """Give the averages as a table.

        Returns
        -------
        pandas.DataFrame
            A row for each condition and time.
        """
        rows = (
            (name, *row)
            for name, mean in self.mean.items()
            for row in zip(self.times_s, mean, self.standard_error[name], strict=True)
        )
        return pd.DataFrame(rows, columns=["condition", "time_s", "mean", "standard_error"])


def why_not_percent(mean: float, lowest: float) -> str | None:
    """Raw BOLD signal stays well above 0. Whatever does not has lost its baseline."""
    if lowest > 0:
        return None
    shown = 0.0 if abs(mean) < 0.005 * abs(lowest) else mean
    return (
        f"Percent change is declined, because the signal has no baseline above zero: its mean is "
        f"{number(shown)}, and it falls to {number(lowest)}."
    )


def check_baseline(baseline: str) -> Baseline:
    if baseline not in ("file", "epoch"):
        raise InputError(f"The baseline must be file or epoch, not {baseline!r}.")
    return "file" if baseline == "file" else "epoch"


def epochs(series: Floats, scans_s: Floats, onsets_s: Floats) -> Floats:
    """(events, times), interpolated between scans, with NaN outside the run."""
    times = onsets_s[:, None] + TIMES_S
    outside = (times < scans_s[0] - 1e-9) | (times > scans_s[-1] + 1e-9)
    return np.where(outside, np.nan, np.interp(times, scans_s, series))


def changes(cut: Mapping[str, Floats], baseline: Baseline, percent: bool) -> dict[str, Floats]:
    """The epochs that have a baseline, as changes from their own or from the mean of all."""
    own = {name: known_mean(trials.T[TIMES_S <= 0]) for name, trials in cut.items()}
    pooled = known_mean(np.concatenate(list(own.values())))
    changed = {}
    for name, trials in cut.items():
        known = ~np.isnan(own[name])
        level = own[name][known, None] if baseline == "epoch" else pooled
        changed[name] = (trials[known] - level) * (100 / level if percent else 1)
    return changed


def summarise(
    rows: Mapping[str, Floats], trials: Mapping[str, int], declined: str | None, percent: bool
) -> EventAverage:
    """The mean of each condition's rows (trials or people, times)."""
    mean = {name: known_mean(each) for name, each in rows.items()}
    error = {}
    for name, each in rows.items():
        n = (~np.isnan(each)).sum(axis=0)
        error[name] = np.sqrt(known_mean((each - mean[name]) ** 2) / np.where(n > 1, n - 1, np.nan))
    return EventAverage(
        times_s=TIMES_S.copy(),
        mean=mean,
        standard_error=error,
        trials=trials,
        unit=PERCENT if percent else OWN_UNITS,
        declined=declined,
    )


def event_average(
    series: ArrayLike,
    onsets_s: Mapping[str, ArrayLike],
    *,
    tr_s: float,
    baseline: Baseline = "file",
    percent: bool | None = None,
) -> EventAverage:
    """Average a series at each second from 2 before to 18 after each kind of event.

    Parameters
    ----------
    series : array_like
        (scans,): a region's signal.
    onsets_s : mapping
        Each condition's onsets, from the first scan.
    tr_s : float
        The time between scans.
    baseline : {"file", "epoch"}, default "file"
        "file" is the mean from -2 to 0 s over the events of all conditions, and "epoch" is each
        event's own.
    percent : bool, optional
        Whether changes are in percent. By default they are if the series has a baseline above zero,
        and are otherwise in its own units.

    Returns
    -------
    EventAverage
        Each condition's mean and standard error.

    Examples
    --------
    >>> import numpy as np
    >>> import neurovalue as nv
    >>> series = np.full(60, 100.0)
    >>> series[[7, 22]] = 102
    >>> average = nv.fmri.event_average(series, {"face": [10, 40]}, tr_s=2)
    >>> average.mean["face"][average.times_s == 4].round(1)
    array([2.])
    """
    signal = finite_array("series", series, ("scans",))
    scans_s = np.arange(len(signal), dtype=np.float64) * real_number("tr_s", tr_s, 0, strict=True)
    if not isinstance(onsets_s, Mapping) or not onsets_s:
        raise InputError("onsets_s must map each condition to its onsets, as in {'face': [4, 30]}.")
    declined = None if percent is False else why_not_percent(signal.mean(), signal.min())
    if percent and declined:
        raise InputError(f"{declined} Pass percent=False for changes in its own units.")
    cut = {}
    for name, given in onsets_s.items():
        if not numbers(f"The onsets of {name!r}", given).size:
            raise InputError(f"The condition {name!r} is empty. Give it onsets, or leave it out.")
        onsets = finite_array(f"onsets_s[{name!r}]", given, ("events",))
        if (outside := (onsets < 0) | (onsets >= (end_s := len(signal) * tr_s))).any():
            raise InputError(
                f"The condition {name!r} has an onset at {onsets[outside][0]:g} s, but the run "
                f"lasts from 0 to {end_s:g} s. Check tr_s, and that onsets are in seconds."
            )
        cut[str(name)] = epochs(signal, scans_s, onsets)
    in_percent = percent is not False and not declined
    rows = changes(cut, check_baseline(baseline), in_percent)
    return summarise(rows, {name: len(each) for name, each in rows.items()}, declined, in_percent)
