"""`neurovalue counts`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import neurovalue as nv
from neurovalue._wording import counted
from neurovalue.presentation import _options as options
from neurovalue.presentation._options import in_panel
from neurovalue.presentation._terminal import progress_bars, say, say_how_read, say_path

_CLOCKS = "Clocks"


def counts(
    recordings: Annotated[
        list[Path],
        typer.Argument(metavar="RECORDING", help="NWB files, MAT files or Phy folders."),
    ],
    events: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="FILE", help="A table of events for each recording. By default, its own trials."
        ),
    ] = None,
    window_ms: Annotated[
        tuple[float, float],
        typer.Option(metavar="START STOP", help="After the event. A spike at STOP does not count."),
    ] = (100, 600),
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Folder for counts.csv, or the name of a .csv file.")
    ] = Path("results/counts"),
    column: options.Column = None,
    where: options.Where = None,
    encoding: options.Encoding = None,
    session: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="The session. Several recordings are then its probes."),
    ] = None,
    relative_to: Annotated[
        str | None, in_panel(_CLOCKS, "The column from which the events' times count.", "NAME")
    ] = None,
    event_unit: Annotated[str, in_panel(_CLOCKS, "s, ms, us or samples.", "UNIT")] = "s",
    spike_unit: Annotated[
        str | None, in_panel(_CLOCKS, "The same. By default s, and samples for Phy.", "UNIT")
    ] = None,
    sample_rate_hz: Annotated[
        float | None, in_panel(_CLOCKS, "For samples. By default, that of Phy's params.py.", "HZ")
    ] = None,
    observed_s: Annotated[
        tuple[float, float] | None,
        in_panel(_CLOCKS, "When the recording ran. By default, first to last spike.", "START STOP"),
    ] = None,
    trust_times: Annotated[
        bool,
        typer.Option(
            "--trust-times", help="Count even if the units seem wrong.", rich_help_panel=_CLOCKS
        ),
    ] = False,
) -> None:
    """Count spikes after events, and write the table that geometry reads.

    The events need a row for each offer, with the columns time and value. Add trial, look and accepted if you have them. Name a part of a file after a #, as in day1.mat#units.times.
    """  # noqa: E501 (the help keeps line breaks)
    from neurovalue.io._counts import output, sources

    settings: dict[str, Any] = {
        "window_ms": window_ms,
        "columns": options.column_names(column),
        "where": options.conditions(where),
        "encoding": encoding,
        "relative_to": relative_to,
        "spike_unit": spike_unit,
        "event_unit": event_unit,
        "sample_rate_hz": sample_rate_hz,
        "observed_s": observed_s,
        "session": session,
        "trust_times": trust_times,
    }
    replaces = output.destination(out).exists()
    with progress_bars("counting") as progress:
        result = nv.io.spike_counts(recordings, events or None, **settings)
        progress("writing", 0, 0)
        path = output.write(result, out, settings, sources.hashes([*recordings, *(events or [])]))
    table = result.table
    start, stop = window_ms
    units = len(table[["session", "neuron"]].drop_duplicates())
    say(
        f"{counted(len(table), 'row')} for {counted(units, 'unit')} in "
        f"{counted(table['session'].nunique(), 'session')}.",
        bold=True,
    )
    mean = table["count"].mean()
    say(
        f"From {start:g} ms up to {stop:g} ms after an event, the mean count is {mean:.3g} "
        f"({1000 * mean / (stop - start):.3g} Hz)."
    )
    for entry in result.dropped:
        say(f"Left out {counted(entry.rows, 'event')}: {entry.reason}.")
    for entry in result.missing:
        say(f"Left {counted(entry.rows, 'count')} missing: {entry.reason}.")
    say_how_read((), result.notes)
    say_path("Table (in place of an earlier run's)" if replaces else "Table", path)
