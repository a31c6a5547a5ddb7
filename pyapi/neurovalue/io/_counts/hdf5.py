"""HDF5 files, opened so that reading them opens no other file."""

import contextlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from neurovalue._errors import InputError, MissingExtra
from neurovalue.io import _limits as limits


@contextlib.contextmanager
def self_contained(path: Path) -> Iterator[Any]:
    """The open file, if no link or dataset in it leads outside."""
    try:
        import h5py
    except ImportError:
        raise MissingExtra("formats") from None
    with h5py.File(path, "r", locking=False) as file:
        links: list[tuple[bytes, int]] = []
        file.id.links.visit(lambda name, about: links.append((name, about.type)), info=True)
        outside = [n for n, kind in links if kind not in (h5py.h5l.TYPE_HARD, h5py.h5l.TYPE_SOFT)]
        for name, kind in links:
            if kind == h5py.h5l.TYPE_HARD and _is_stored_elsewhere(h5py.h5o.open(file.id, name)):
                outside.append(name)
        if outside:
            raise InputError(
                f"{path}: /{outside[0].decode(errors='replace')} points into another file, and "
                "such links are never followed. Save a copy that holds its own data, or lacks "
                "that part."
            )
        yield file


def _is_stored_elsewhere(item: Any) -> bool:
    import h5py

    if not isinstance(item, h5py.h5d.DatasetID):
        return False
    storage = item.get_create_plist()
    return bool(storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL)


class Allowance:
    """Counts what is read from one file, since a dataset can claim any size."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._packed = path.stat().st_size
        self._bytes = 0

    def admit(self, dataset: Any) -> None:
        self._bytes += max(dataset.size or 0, 1) * max(dataset.dtype.itemsize, 8)
        limits.check_bytes(self._path, self._bytes, self._packed)

    def admit_all(self, file: Any) -> None:
        file.visititems(lambda _, node: self.admit(node) if hasattr(node, "dtype") else None)

    def read(self, dataset: Any) -> NDArray[Any]:
        self.admit(dataset)
        return dataset[()]  # type: ignore[no-any-return]
