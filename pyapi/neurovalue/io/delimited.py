"""Delimited text as people save it: any usual separator and encoding, gzipped or not."""

import csv
import hashlib
import io
import itertools
import os
import re
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue.errors import InputError
from neurovalue.io.text import as_utf8, read_bytes, unzipped
from neurovalue.tables import Sheet
from neurovalue.tables.sheet import normal_name

Paths = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]

_SEPARATORS = ",;\t| "
_HEADER_WITHIN_LINES = 100


def read_sheets(paths: Paths, expected: Collection[str]) -> list[Sheet]:
    """Read each file as text cells. The header is the line with most of the `expected` names."""
    files = [paths] if isinstance(paths, str | os.PathLike) else paths
    if not (
        isinstance(files, Sequence)
        and files
        and all(isinstance(file, str | os.PathLike) for file in files)
    ):
        raise InputError("The table must be a pandas DataFrame, a path, or a list of paths.")
    sheets: dict[str | None, Sheet] = {}
    for file in files:
        sheet = _read(Path(file), {normal_name(name) for name in expected})
        if sheet.sha256 in sheets:
            raise InputError(
                f"{file} is a copy of {sheets[sheet.sha256].source}, so its trials would count "
                "twice. Give each file once."
            )
        sheets[sheet.sha256] = sheet
    return list(sheets.values())


def _read(path: Path, expected: set[str]) -> Sheet:
    raw = read_bytes(path)
    sha256 = hashlib.sha256(raw).hexdigest()
    data = as_utf8(path, unzipped(path, raw))
    del raw
    if not data:
        raise InputError(f"{path} is empty. It needs a line of column names, and rows under it.")
    skipped, separator, names = _find_header(data, expected)
    body = b"".join(data.split(b"\n", skipped)[skipped:]) if skipped else data
    if separator == " ":
        body = re.sub(rb"(?m)^ +| +$", b"", body)
    frame, lines = _cells(path, body, separator, len(names), skipped)
    frame.columns = pd.Index([name.strip() for name in names])
    keep = ~(_rows_like(frame, [""] * len(names)) | _rows_like(frame, names))
    return Sheet(frame[keep].reset_index(drop=True), str(path), lines[keep], sha256)


def _find_header(data: bytes, expected: set[str]) -> tuple[int, str, list[str]]:
    """The lines above the header, the separator, and the column names."""
    candidates = []
    for number, line in enumerate(itertools.islice(io.BytesIO(data), _HEADER_WITHIN_LINES)):
        text = line[:100_000].decode(errors="replace").rstrip("\n")
        for separator in _SEPARATORS:
            typed = text.strip(" ") if separator == " " else text
            names = next(csv.reader([typed], delimiter=separator, skipinitialspace=True), [])
            known = expected.intersection(map(normal_name, names))
            filled = sum(bool(name.strip()) for name in names)
            if filled:
                # A title can name roles too, so a table cut by spaces is the last resort.
                rank = (separator != " " and len(known) > 1, len(known), separator != " ", filled)
                candidates.append((rank, -number, separator, names))
    if not candidates:
        return 0, ",", [""]
    _, above, separator, names = max(candidates, key=lambda candidate: candidate[:2])
    return -above, separator, names


def _cells(
    path: Path, body: bytes, separator: str, width: int, skipped: int
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """The cells of every record, the header's included, and the line on which each starts."""
    n_lines = body.count(b"\n")
    plain = b'"' not in body and separator != " "
    if plain and body.count(separator.encode()) == n_lines * (width - 1):
        try:  # The usual case: no row can be short unless one is long, and pandas refuses those.
            return _parse(body, separator, width), skipped + 1 + np.arange(n_lines)
        except pd.errors.ParserError:
            pass
    lines, widest = [], width
    for line, record in _records(path, body, separator, skipped):
        lines.append(line)
        if len(record) != width:
            widest = max(widest, len(record))
            if "".join(record[width if len(record) > width else 0 :]).strip():
                raise InputError(
                    f"{path}, line {line}: the row has {len(record)} cells, and the header has "
                    f"{width}. Look for a missing cell, a note among the data, or an unquoted "
                    f"{separator!r} inside a cell."
                )
    return _parse(body, separator, widest).iloc[:, :width], np.array(lines, np.int64)


def _records(
    path: Path, body: bytes, separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    text = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="\n")
    finished = False

    def lines() -> Iterator[str]:
        nonlocal finished
        yield from text
        finished = True

    reader, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), skipped + 1
    try:
        for record in reader:
            if finished:
                raise csv.Error("it is never closed")
            yield line, record
            line = skipped + 1 + reader.line_num
    except csv.Error as cause:
        raise InputError(
            f"{path}, line {line}: a cell cannot be read ({cause}). Look for a stray quote."
        ) from None


def _parse(body: bytes, separator: str, width: int) -> pd.DataFrame:
    # A first line of the full width fixes the number of columns, and is dropped.
    ruler = separator.join("x" * width).encode() + b"\n"
    frame = pd.read_csv(
        io.BytesIO(ruler + body),
        sep=separator,
        header=None,
        dtype=object,
        na_filter=False,
        skip_blank_lines=False,
        skipinitialspace=True,
    )
    return frame.iloc[1:]


def _rows_like(frame: pd.DataFrame, cells: Sequence[str]) -> NDArray[np.bool_]:
    """The rows that say `cells`, but for spaces and letter case."""
    rows = np.arange(len(frame))
    for position, cell in enumerate(cells):
        codes, texts = pd.factorize(frame.iloc[:, position].to_numpy()[rows])
        wanted = cell.strip().casefold()
        rows = rows[np.array([text.strip().casefold() == wanted for text in texts], bool)[codes]]
    like = np.zeros(len(frame), np.bool_)
    like[rows] = True
    return like
