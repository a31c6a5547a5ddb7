"""Write the table of counts, beside a record by which it is known again."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pandas as pd

from neurovalue._errors import InputError
from neurovalue._results import to_json
from neurovalue._version import __version__
from neurovalue.io._counts.pipeline import SpikeCounts
from neurovalue.io._folder import check_writable, csv_text, publish
from neurovalue.io._text import file_sha256
from neurovalue.tables._cells import as_text

FORMAT_VERSION = 1
_ROWS_AT_ONCE = 100_000


def destination(out: Path) -> Path:
    """The table's path, if it is free or holds what an earlier run wrote, unchanged."""
    is_file = out.suffix.lower() == ".csv" and not out.is_dir()
    if not (is_file or out.is_dir()) and out.suffix.lower() in (".tsv", ".gz", ".xlsx", ".parquet"):
        raise InputError(f"The counts are CSV, so --out takes a folder or a .csv, not {out}.")
    table = out if is_file else out / "counts.csv"
    check_writable(table.parent)
    record = table.with_suffix(".json")
    try:
        held = json.loads(record.read_bytes())
        written = held["table_sha256"] if held["command"] == "counts" else None
    except (OSError, ValueError, LookupError, TypeError):
        written = None
    if table.is_symlink() or (table.exists() and (not written or _sha256(table) != written)):
        raise _not_ours(table)
    if written is None and (record.is_symlink() or record.exists()):
        raise _not_ours(record)
    return table


def _sha256(path: Path) -> str | None:
    try:
        return file_sha256(path)
    except OSError:
        return None


def _not_ours(path: Path) -> InputError:
    return InputError(
        f"{path} exists, and is not as `neurovalue counts` left it. Choose another --out, or "
        "remove it."
    )


def write(
    counts: SpikeCounts, out: Path, settings: Mapping[str, object], inputs: Mapping[str, object]
) -> Path:
    table = destination(out)
    text = _as_csv(counts.table)
    record = {
        "command": "counts",
        "format_version": FORMAT_VERSION,
        "table_sha256": hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest(),
        "settings": settings,
        "dropped": counts.dropped,
        "missing": counts.missing,
        "notes": counts.notes,
        "provenance": {"inputs": inputs, "versions": {"neurovalue": __version__}},
    }
    described = json.dumps(to_json(record), indent=1) + "\n"
    publish(table.parent, {table.name: text, table.with_suffix(".json").name: described}, ())
    return table


def _as_csv(table: pd.DataFrame) -> str:
    """Each distinct cell is spelt once, since an event's cells recur for every unit."""
    columns = []
    for name in table:
        codes, cells = pd.factorize(table[name])
        texts = [csv_text([[c]])[:-1] if isinstance(c, str) else as_text(c) for c in cells.tolist()]
        columns.append((codes.astype(np.int32), np.array([*texts, ""], object)))
    parts = [csv_text([list(table.columns)])]
    for at in range(0, len(table), _ROWS_AT_ONCE):
        some = [spelt[codes[at : at + _ROWS_AT_ONCE]].tolist() for codes, spelt in columns]
        parts += ["\n".join(map(",".join, zip(*some, strict=True))), "\n"]
    return "".join(parts)
