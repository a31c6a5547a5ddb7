"""Which variables of a MAT file are the spikes, and which the events."""

import fnmatch
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from importlib import util
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._spelling import column_option, option
from neurovalue.io._counts import units
from neurovalue.io._counts.mat_file import Cells, Numbers, Variable, variables, with_objects
from neurovalue.io._counts.units import Spikes, Unit
from neurovalue.tables import Sheet
from neurovalue.tables._cells import as_text
from neurovalue.tables._sheet import listed, normal_name, quoted

Variables = Mapping[str, Variable]

_TIMES = re.compile(r"(spike|spk)s?_?(times?|ts)?|st", re.IGNORECASE)
_IDS = re.compile(r"(spike_?)?((unit|clu|cluster|neuron|cell)s?_?(ids?)?|u?ids?|names?)", re.I)
_GROUPS = {0: "noise", 1: "mua", 2: "good"}
_OBJECTS = (
    ' Tables and strings need the extra "formats", and only MATLAB can open its other objects.'
)
_Read = TypeVar("_Read")


def _last(name: str) -> str:
    return name.rpartition(".")[2]


def _beside(found: Variables, name: str) -> dict[str, Variable]:
    """The other fields of its struct, or else the other plain variables."""
    parent = name.rpartition(".")[0]
    return {n: item for n, item in found.items() if n.rpartition(".")[0] == parent and n != name}


def _listing(found: Variables) -> str:
    def described(name: str, item: Variable) -> str:
        if not isinstance(item, Numbers | Cells):
            return name
        shape = "x".join(map(str, item.shape))
        return f"{name} ({shape} cell)" if isinstance(item, Cells) else f"{name} ({shape})"

    names = listed([described(*entry) for entry in found.items()], 30) or "none"
    sentence = f"Its variables are {names}."
    if any(item is None for item in found.values()):
        sentence += _OBJECTS
    return sentence


def _entries(item: Variable, length: int) -> list[Any] | None:
    """A number or a text for each of `length` things, if that is what it holds."""
    if isinstance(item, Numbers) and item.is_vector and item.size == length:
        return list(item.read().ravel())
    if not (isinstance(item, Cells) and item.is_vector and len(item.items) == length):
        return None
    if not all(isinstance(c, str) or (isinstance(c, Numbers) and c.size < 2) for c in item.items):
        return None
    return [c if isinstance(c, str) else c.read().item() if c.size else np.nan for c in item.items]


def _has_trains(item: Variable) -> bool:
    cells = item.items if isinstance(item, Cells) else []
    vectors = all(isinstance(cell, Numbers) and cell.is_vector for cell in cells)
    return vectors and any(cell.size > 1 for cell in cells)


def _ids_beside(found: Variables, name: str) -> list[str]:
    times = found[name]
    return [
        other
        for other, item in _beside(found, name).items()
        if isinstance(item, Numbers) and isinstance(times, Numbers) and item.size == times.size
        if item.is_vector and (_IDS.fullmatch(_last(other)) or units.are_ids(item.read().ravel()))
    ]


def _could_be_spikes(found: Variables, name: str) -> bool:
    item = found[name]
    if not isinstance(item, Numbers):
        return _has_trains(item)
    if item.is_vector:
        whole_name = _TIMES.fullmatch(name.replace(".", "_"))
        return item.size > 1 and bool(whole_name or _TIMES.fullmatch(_last(name)))
    if len(item.shape) != 2 or 2 not in item.shape:
        return False
    pair = item.read().T if item.shape[1] == 2 else item.read()
    return sum(map(units.are_ids, pair)) == 1


def _from_variables(path: Path, read: Callable[[Variables], _Read]) -> _Read:
    """Tables are opened only if the plain variables do not serve, since that reads everything."""
    with variables(path) as found:
        try:
            return read(found)
        except InputError:
            if None not in found.values() or not util.find_spec("matio"):
                raise
    return read(with_objects(path))


def read_spikes(path: Path, part: str | None) -> Spikes:
    return _from_variables(path, lambda found: _spikes(path, found, part))


def _spikes(path: Path, found: Variables, part: str | None) -> Spikes:
    if part is None or (part not in found and any(n.startswith(f"{part}.") for n in found)):
        part = _find_spikes(path, found, "" if part is None else f"{part}.")
    names = [name.strip() for name in part.split(",")]
    matches = [name for name in found if fnmatch.fnmatchcase(name, part)] if "*" in part else []
    if not matches and (len(names) > 2 or not all(name in found for name in names)):
        raise InputError(f"{path} has no variable {quoted(part)}. {_listing(found)}")
    source = f"{path}#{part}"
    if matches:
        trains = [Unit(_last(name), _vector(path, found, name)) for name in matches]
    elif len(names) == 2:
        trains = units.by_id(source, *(_vector(path, found, name) for name in names))
        trains = _with_groups(trains, _beside(found, names[0]))
    else:
        trains = _of_variable(path, found, part)
    note = f"The spikes are those of the variable {part}."
    if not any(name.casefold() in units.QUALITY_NAMES for u in trains for name in u.labels):
        note += " No unit has a quality, so none is known to be noise."
    return Spikes(source, trains, notes=(note,))


def _with_groups(trains: list[Unit], beside: Variables) -> list[Unit]:
    """Phy's labels, as the `spikes` toolbox of the Cortex Lab keeps them in cids and cgs."""
    named = {_last(name): item for name, item in beside.items()}
    ids = named.get("cids")
    groups = named.get("cgs")
    if not (isinstance(ids, Numbers) and isinstance(groups, Numbers) and ids.size == groups.size):
        return trains
    pairs = zip(ids.read().ravel(), groups.read().ravel().tolist(), strict=True)
    quality = {as_text(unit): _GROUPS.get(group, "unsorted") for unit, group in pairs}
    return [replace(u, labels={"quality": quality.get(u.name, "unsorted")}) for u in trains]


def _find_spikes(path: Path, found: Variables, prefix: str) -> str:
    fitting = [n for n in found if n.startswith(prefix) and _could_be_spikes(found, n)]
    if len(fitting) != 1:
        cause = f"Any of {listed(fitting)} could be" if fitting else "No variable is plainly"
        raise InputError(
            f'{path}: {cause} the spikes. Name them, as in "{path}#NAME", or the times and their '
            f'unit ids, as in "{path}#TIMES,IDS". {_listing(found)}'
        )
    (name,) = fitting
    item = found[fitting[0]]
    if not (isinstance(item, Numbers) and item.is_vector and (ids := _ids_beside(found, name))):
        return name
    if len(named := [other for other in ids if _IDS.fullmatch(_last(other))]) != 1:
        raise InputError(
            f"{path}: {listed(ids)} could say which unit fired each spike. Name the times and the "
            f'ids, as in "{path}#{name},{ids[0]}", or "{path}#{name}" if there is one unit.'
        )
    return f"{name},{named[0]}"


def _vector(path: Path, found: Variables, name: str) -> Any:
    if not (isinstance(item := found[name], Numbers) and item.is_vector):
        raise InputError(f"{path}: {name} is not a vector of numbers. {_listing(found)}")
    return item.read().ravel()


def _of_variable(path: Path, found: Variables, name: str) -> list[Unit]:
    item = found[name]
    source = f"{path}#{name}"
    if isinstance(item, Numbers) and not item.is_vector:
        return units.by_matrix(source, item.read())
    if not isinstance(item, Cells):
        return [Unit(_last(name), _vector(path, found, name))]
    if not item.is_vector or not all(isinstance(c, Numbers) and c.is_vector for c in item.items):
        raise InputError(
            f"{source} is not a row or column of cells, each with one unit's spike times. If it "
            "is cut into trials, put each unit's spikes on the session's clock, in one vector."
        )
    n = len(item.items)
    units.check_number(source, n)
    about = {_last(k): cells for k, v in _beside(found, name).items() if (cells := _entries(v, n))}
    if "." not in name:  # a plain variable of the same length may be about something else
        about = {k: v for k, v in about.items() if _IDS.fullmatch(k) or k in units.QUALITY_NAMES}
    ids = [list(map(as_text, cells)) for key, cells in about.items() if _IDS.fullmatch(key)]
    names = next((i for i in ids if len(set(i)) == n), [str(i + 1) for i in range(n)])
    trains = [Unit(u, cell.read().ravel()) for u, cell in zip(names, item.items, strict=True)]
    labels = units.text_labels({k: v for k, v in about.items() if not _IDS.fullmatch(k)}, n)
    return [replace(unit, labels=own) for unit, own in zip(trains, labels, strict=True)]


def read_events(path: Path, part: str | None, time_name: str) -> Sheet:
    """The variable of times, and those beside it that have as many entries."""
    return _from_variables(path, lambda found: _events(path, found, part, time_name))


def _events(path: Path, found: Variables, part: str | None, time_name: str) -> Sheet:
    wanted = normal_name(time_name if part is None else f"{part}.{time_name}")
    fitting = [n for n in found if normal_name(n) == wanted] or [
        n for n in found if part is None and normal_name(_last(n)) == wanted
    ]
    if len(fitting) > 1:
        raise InputError(
            f"{path}: any of {listed(fitting)} could be the events' times. Name the struct, "
            f'as in "{path}#{fitting[0].rpartition(".")[0]}".'
        )
    item = found[fitting[0]] if fitting else None
    length = len(item.items) if isinstance(item, Cells) else getattr(item, "size", 0)
    if not (times := _entries(item, length)):
        raise InputError(
            f"{path} has no vector or field {quoted(wanted)} with one time for each event. Name "
            f"yours with {column_option('time')}, or give {option('events')}. {_listing(found)}"
        )
    parent, _, name = fitting[0].rpartition(".")
    others = {_last(k): _entries(v, length) for k, v in _beside(found, fitting[0]).items()}
    frame = pd.DataFrame({name: times} | {k: cells for k, cells in others.items() if cells})
    return Sheet(frame, f"{path}#{parent}" if parent else str(path), path=path)
