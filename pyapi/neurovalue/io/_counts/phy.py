"""Folders that Kilosort or Phy wrote. params.py is read as text, and nothing is unpickled."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue._wording import counted
from neurovalue.io import _limits as limits
from neurovalue.io._counts.units import Spikes, by_id
from neurovalue.io._sheets import read_sheets
from neurovalue.io._text import as_utf8, damage_refused, read_bytes
from neurovalue.tables._cells import as_number, as_text
from neurovalue.tables._sheet import quoted

# Phy's labels come before Kilosort's.
_LABELS = ("cluster_group.tsv", "cluster_groups.csv", "cluster_info.tsv", "cluster_KSLabel.tsv")
_IDS = ("cluster_id", "id")
_GROUPS = ("group", "KSLabel")
_RATE = re.compile(r"^sample_rate[ \t]*=([^#;\n]*)", re.MULTILINE)


def files_in(folder: Path) -> list[Path]:
    """Those that are read."""
    choices = [("spike_times.npy",), ("spike_clusters.npy", "spike_templates.npy"), _LABELS]
    found = [[folder / n for n in names if (folder / n).exists()] for names in choices]
    if not (found[0] and found[1]):
        lacking = "spike_clusters.npy" if found[0] else "spike_times.npy"
        raise InputError(f"{folder} has no {lacking}. Give the folder that Kilosort or Phy wrote.")
    files = [paths[0] for paths in found if paths]
    if (folder / "params.py").exists():
        files.append(folder / "params.py")
    return files


def read_spikes(folder: Path, sample_rate_hz: float | None, time_unit: str | None) -> Spikes:
    times_file, ids_file, *others = files_in(folder)
    times = _column(times_file)
    ids = _column(ids_file)
    if time_unit is None and times.dtype.kind == "f" and (np.floor(times) < times).any():
        raise InputError(
            f"{times_file} has fractions, so it does not count samples as Kilosort does. Give its "
            f"unit with {option('spike_unit')}."
        )
    if times.dtype == np.uint64:  # a spike just before the first sample wraps around
        times = times.view(np.int64)
    units = by_id(str(folder), times, ids)
    notes = []
    if unassigned := sum(len(unit.times) for unit in units if unit.name.startswith("-")):
        units = [unit for unit in units if not unit.name.startswith("-")]
        notes.append(f"Left out {counted(unassigned, 'spike')} with a negative cluster id.")
    if ids_file.name == "spike_templates.npy":
        notes.append("There is no spike_clusters.npy, so each of Kilosort's templates is a unit.")
    if labelled := [file for file in others if file.name in _LABELS]:
        groups = _groups(labelled[0])
        units = [replace(u, labels={"quality": groups.get(u.name) or "unsorted"}) for u in units]
    else:
        notes.append("There is no cluster_group.tsv, so no cluster is known to be noise.")
    rate = _sample_rate(folder / "params.py", sample_rate_hz)
    if sample_rate_hz and rate != sample_rate_hz:
        notes.append(f"The given {sample_rate_hz:g} Hz replaces params.py's rate of {rate:g} Hz.")
    return Spikes(str(folder), units, "samples", sample_rate_hz or rate, notes=tuple(notes))


def _column(path: Path) -> NDArray[Any]:
    with damage_refused(path, "a NumPy array of numbers"):
        limits.check_bytes(path, path.stat().st_size)
        # Mapping refuses Python objects, and a header that claims more than the file holds.
        array = np.lib.format.open_memmap(path, mode="r")
        if array.dtype.kind not in "iuf" or array.size not in (0, max(array.shape, default=0)):
            raise InputError(
                f"{path} has the shape {array.shape} and the type {array.dtype}, and should have "
                "one number for each spike. Export it again."
            )
        return np.array(array, array.dtype.newbyteorder("=")).ravel()


def _sample_rate(path: Path, given: float | None) -> float | None:
    text = as_utf8(path, read_bytes(path)).decode() if path.exists() else ""
    if not (said := _RATE.findall(text)):
        return given
    number = said[-1].strip().replace("_", "")
    rate = None if "," in number else as_number(number)
    if rate is not None and 0 < rate < np.inf:
        return rate
    if given:
        return given
    raise InputError(
        f"{path}: sample_rate is {quoted(said[-1].strip())}, which is not a plain number, and the "
        f"file is never run. Give the rate with {option('sample_rate_hz')}."
    )


def _groups(path: Path) -> dict[str, str]:
    """Each cluster's label."""
    (sheet,) = read_sheets(path, (*_IDS, *_GROUPS))
    found = [[p for p in map(sheet.find, names) if p is not None] for names in (_IDS, _GROUPS)]
    if not all(found):
        raise InputError(f"{path} needs the columns cluster_id and group. {sheet.listing()}")
    groups: dict[str, str] = {}
    ids, labels = (sheet.frame.iloc[:, positions[0]] for positions in found)
    for row, (cluster, label) in enumerate(zip(ids, labels, strict=True)):
        if (number := as_number(as_text(cluster))) is None or number % 1:
            raise InputError(f"{sheet.place(row)}: {quoted(cluster)} is no cluster id. Correct it.")
        label = as_text(label).casefold()
        if groups.setdefault(as_text(number), label) != label:
            raise InputError(f"{sheet.place(row)}: cluster {cluster} has two labels. Keep one.")
    return groups
