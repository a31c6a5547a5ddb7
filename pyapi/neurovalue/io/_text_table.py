"""Delimited text as people save it: any usual separator, with titles and empty rows."""

import array
import csv
import io
import itertools
import re
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._errors import InputError
from neurovalue.io import _limits as limits
from neurovalue.io._header import HEADER_WITHIN_LINES, Wanted, under_header
from neurovalue.tables import Sheet

_SEPARATORS = ",;\t| "
_LONGEST_HEADER = 1_000_000
_SAMPLE_ROWS = 20_000


def read_text(path: Path, data: bytes, wanted: Wanted) -> Sheet:
    """`data` is from `decode`."""
    if not data:
        raise InputError(f"{path} is empty. It needs a line of column names, and rows under it.")
    skipped, separator, names = _find_header(data, wanted)
    body = b"".join(data.split(b"\n", skipped)[skipped:]) if skipped else data
    n_lines = body.count(b"\n")
    limits.check_shape(path, n_lines - 1, len(names))
    if separator == " ":
        body = re.sub(rb"(?m)^ +|(?<! ) +$", b"", body)
    frame, lines = _cells(path, body, n_lines, separator, len(names), skipped)
    sheet = under_header(frame, names, str(path), lines)
    return replace(sheet, separator=separator)


def _find_header(data: bytes, wanted: Wanted) -> tuple[int, str, list[str]]:
    """The lines above the header, the separator, and the column names."""
    top = itertools.islice(io.BytesIO(data[:_LONGEST_HEADER]), HEADER_WITHIN_LINES)
    lines = [line.decode(errors="replace").rstrip("\n") for line in top]
    candidates = []
    for separator in _SEPARATORS:
        rows = [_split(line, separator) for line in lines]
        names = rows[above := wanted.header(rows)]
        known = wanted.known(names)
        filled = sum(bool(name.strip()) for name in names)
        # A title can name roles too, so a table cut by spaces is the last resort.
        rank = (separator != " " and known > 1, known, separator != " ", filled, -above)
        candidates.append((rank, above, separator, names or [""]))
    return max(candidates, key=lambda candidate: candidate[0])[1:]


def _split(line: str, separator: str) -> list[str]:
    typed = line.strip(" ") if separator == " " else line
    try:
        return next(csv.reader([typed], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _cells(
    path: Path, body: bytes, n_lines: int, separator: str, width: int, skipped: int
) -> tuple[pd.DataFrame, NDArray[np.int64]]:
    """The cells of every record, the header's included, and the line on which each starts."""
    if separator != " " and _is_regular(body, separator, width):
        return _parse(body, separator, width), np.arange(skipped + 1, skipped + 1 + n_lines)
    lines = array.array("q")
    widest = width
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
    limits.check_shape(path, len(lines) - 1, widest)
    if widest > width:  # the first line fixes the number of columns
        body = separator.join("x" * widest).encode() + b"\n" + body
    frame = _parse(body, separator, widest).iloc[int(widest > width) :, :width]
    return frame, np.array(lines, np.int64)


def _is_regular(body: bytes, separator: str, width: int) -> bool:
    """Whether every line is empty or has `width` cells, and no quotes hold a separator or line end.

    That is the usual case, and needs no walk through the records.
    """
    others = bytes(set(range(256)) - set(b'"\n' + separator.encode()))
    marks = body.translate(None, others).replace(b'""', b"")
    row = separator.encode() * (width - 1) + b"\n"
    full = marks.count(row)
    if len(marks) == full * len(row):
        return True
    blank = sum(1 for _ in re.finditer(rb"\n(?=\n)", body))
    return width > 1 and b'"' not in marks and len(marks) == full * len(row) + blank


def _records(
    path: Path, body: bytes, separator: str, skipped: int
) -> Iterator[tuple[int, list[str]]]:
    text = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="\n")
    finished = False

    def lines() -> Iterator[str]:
        nonlocal finished
        yield from text
        finished = True

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    line = skipped + 1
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
    """Columns of text. Those with few distinct cells are categories, to save time and memory."""

    def read(kinds: dict[Hashable, str], rows: int | None) -> pd.DataFrame:
        return pd.read_csv(
            io.BytesIO(body),
            sep=separator,
            header=None,
            dtype=kinds,
            nrows=rows,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )

    sample = read(dict.fromkeys(range(width), "object"), _SAMPLE_ROWS)
    if len(sample) < _SAMPLE_ROWS:
        return sample
    few = sample.nunique() <= _SAMPLE_ROWS // 4 + 1
    return read({i: "category" if few[i] else "object" for i in range(width)}, None)
