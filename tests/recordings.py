"""Write recordings as labs' tools do, and count spikes slowly and exactly."""

import datetime
from fractions import Fraction

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

RATE_HZ = 30_000
_RNG = np.random.default_rng(1)
SAMPLES = {name: _RNG.choice(60 * RATE_HZ, 400, replace=False) for name in ("3", "7", "12")}
"""Each unit's spikes, unsorted."""
TRAINS = {name: samples / RATE_HZ for name, samples in SAMPLES.items()}
_ONSETS = np.sort(SAMPLES["3"])[20:380:18] - 3000  # so that a spike lies on each window's start
EVENTS = pd.DataFrame({"time": _ONSETS / RATE_HZ, "value": _RNG.integers(1, 6, len(_ONSETS))})
EXPECTED = [
    sum(3000 <= spike - onset < 18_000 for spike in samples.tolist())
    for samples in SAMPLES.values()
    for onset in _ONSETS.tolist()
]
TIMES = np.concatenate(list(TRAINS.values()))
IDS = np.repeat([3, 7, 12], 400)


def slow_count(ticks, onset, window_ms, per_second):
    start, stop = (onset + Fraction(edge * per_second, 1000) for edge in window_ms)
    return sum(start <= tick < stop for tick in ticks)


def write_phy(folder, groups="cluster_id\tgroup\n3\tgood\n7\tmua\n", params=None):
    folder.mkdir(parents=True)
    samples = np.concatenate(list(SAMPLES.values()))
    np.save(folder / "spike_times.npy", samples.astype(np.uint64)[:, None])
    np.save(folder / "spike_clusters.npy", IDS.astype(np.int32))
    np.save(folder / "spike_templates.npy", 0 * IDS)
    (folder / "params.py").write_text(params or "dat_path = r'a.bin'\nsample_rate = 30000.\n")
    (folder / "cluster_group.tsv").write_text(groups)
    return folder


def write_nwb(path, observed=None, invalid=(), quality=("good", "good", "good")):
    import pynwb

    nwb = pynwb.NWBFile("a test", "1", datetime.datetime(2020, 1, 1, tzinfo=datetime.UTC))
    nwb.add_unit_column("quality", "")
    for i, (name, times) in enumerate(TRAINS.items()):
        more = {} if observed is None else {"obs_intervals": observed[i]}
        nwb.add_unit(id=int(name), spike_times=times, quality=quality[i], **more)
    for name in ("time", "value", "cue_ms"):
        nwb.add_trial_column(name, "")
    for time, value in EVENTS.itertuples(index=False):
        nwb.add_trial(time - 0.25, np.nan, time=time, value=value, cue_ms=250.0, tags=["a", "b"])
    for start, stop in invalid:
        nwb.add_invalid_time_interval(start, stop)
    with pynwb.NWBHDF5IO(path, "w") as file:
        file.write(nwb)
    return path


def cell(items, shape=(1, -1)):
    array = np.empty(len(items), object)
    for i, item in enumerate(items):
        array[i] = item
    return array.reshape(shape)


def struct_array(**fields):
    array = np.empty((1, len(next(iter(fields.values())))), [(name, object) for name in fields])
    for name, items in fields.items():
        array[name] = cell(list(items))
    return array


def write_mat(path, variables, version):
    if version != "7.3":
        savemat(path, variables, do_compression=version == "7")
        return path
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_group("#refs#")
        for name, item in variables.items():
            _put(file, name, item)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    return path


def _references(group, name, items):
    store = group.file["#refs#"]
    made = [_put(store, str(len(store)), item).ref for item in items.ravel("F")]
    return group.create_dataset(
        name, data=np.reshape(made, items.shape[::-1]), dtype=h5py.ref_dtype
    )


def _put(group, name, item):
    if isinstance(item, str):
        node, kind = group.create_dataset(name, data=np.uint16([[ord(c)] for c in item])), "char"
    elif isinstance(item, dict) or np.asarray(item).dtype.names:
        node, kind = group.create_group(name), "struct"
        for field in item if isinstance(item, dict) else item.dtype.names:
            (_put if isinstance(item, dict) else _references)(node, field, item[field])
    elif (array := np.atleast_2d(item)).dtype == object:
        node, kind = _references(group, name, array), "cell"
    elif not array.size:
        node, kind = group.create_dataset(name, data=np.uint64(array.shape)), "double"
        node.attrs["MATLAB_empty"] = np.uint8(1)
    else:
        node, kind = group.create_dataset(name, data=array.T.astype(float)), "double"
    node.attrs["MATLAB_class"] = np.bytes_(kind)
    return node
