"""A sheet of an Excel workbook, as the text that its cells stand for."""

import datetime
import io
import itertools
import re
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any
from xml.parsers import expat

import numpy as np
import pandas as pd

from neurovalue._errors import InputError, MissingExtra
from neurovalue._wording import counted
from neurovalue.io import _limits as limits
from neurovalue.io._header import HEADER_WITHIN_LINES, Wanted, under_header
from neurovalue.io._text import damage_refused
from neurovalue.tables import Sheet
from neurovalue.tables._cells import UNCALCULATED, as_text
from neurovalue.tables._sheet import listed, normal_name, quoted

_MOST_ROWS = 2**20  # Excel's own
_MOST_CELLS = 50_000_000
_PADDED = re.compile(r'(?:"([^"]*)"|\\(.))?(0+)')  # 000, or "s"00


def read_workbook(path: Path, data: bytes, tab: str | None, wanted: Wanted) -> Sheet:
    with damage_refused(path, "an Excel workbook"), zipfile.ZipFile(io.BytesIO(data)) as archive:
        limits.check_bytes(path, sum(entry.file_size for entry in archive.infolist()), len(data))
        books = [name for name in archive.namelist() if re.fullmatch(r"xl/workbook\d*\.xml", name)]
        if not books:
            raise InputError(
                f"{path} is a zip archive, and not an Excel .xlsx workbook. Unpack it, or save the "
                "table as .xlsx or CSV."
            )
        stale = bool(re.search(rb'fullCalcOnLoad="(1|true)"', archive.read(books[0])))
    try:
        import openpyxl
    except ImportError:
        raise MissingExtra("formats") from None
    with damage_refused(path, "an Excel workbook"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of styles and extensions, which are not needed
        book = openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
        sheet = _choose(path, book.worksheets, tab, wanted)
        with sheet._get_source() as xml:  # the streaming reader passes over all that this finds
            layout = _Layout.of(xml, stale)
        source = f"{path}#{sheet.title}"
        grid = _grid(source, sheet, layout)
    top = wanted.header(grid[:HEADER_WITHIN_LINES].tolist())
    frame = pd.DataFrame(grid[top:], dtype=object)
    rows = np.arange(top, len(grid)) + 1
    found = under_header(frame, grid[top].tolist(), source, rows)
    notes = []
    if hidden := len(layout.hidden.intersection(np.asarray(found.lines).tolist())):
        notes.append(
            f"The sheet {quoted(sheet.title)} has {counted(hidden, 'hidden row')}. Hidden rows "
            "count like the others. To leave them out, delete them or use --where."
        )
    return replace(found, tab=sheet.title, notes=tuple(notes))


def _choose(path: Path, sheets: list[Any], tab: str | None, wanted: Wanted) -> Any:
    titles = listed([sheet.title for sheet in sheets])
    if tab is not None:
        sheets = [sheet for sheet in sheets if normal_name(sheet.title) == normal_name(tab)]
        if not sheets:
            raise InputError(f"{path} has no sheet {quoted(tab)}. Its sheets are {titles}.")
    headers = {}
    for sheet in sheets:
        top = list(itertools.islice(_rows(sheet), HEADER_WITHIN_LINES))
        if any(map(any, top)):
            headers[sheet] = top[wanted.header(top)]
    if not headers:
        raise InputError(f"{path} is empty. It needs a row of column names, and rows under it.")
    fitting = [sheet for sheet, names in headers.items() if wanted.is_met_by(names)]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has the columns in the sheets {listed([sheet.title for sheet in fitting])}. "
            f'Name each sheet that you want in a path of its own: "{path}#{fitting[0].title}".'
        )
    # If none fits, the nearest gives the message about the column that it lacks.
    return max(fitting or headers, key=lambda sheet: wanted.known(headers[sheet]))


def _rows(sheet: Any) -> Iterator[list[str]]:
    sheet.reset_dimensions()  # some programs state them wrongly, and rows would be lost
    for row in sheet.iter_rows():
        texts = ["" if cell.value is None else _text(cell) for cell in row]
        while texts and not texts[-1]:
            texts.pop()
        yield texts


def _text(cell: Any) -> str:
    """A number in full, whatever its format shows, unless the format makes a label of it."""
    value = cell.value
    if isinstance(value, str):
        return value
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    text = as_text(value)
    if text.isdigit() and (padded := _PADDED.fullmatch(cell.number_format)):
        prefix = padded[1] or padded[2] or ""
        if len(padded[3]) > 1:
            return prefix + text.zfill(len(padded[3]))
    return text


@dataclass
class _Layout:
    """What a sheet's XML says besides its values. Rows and columns count from 1."""

    hidden: set[int] = field(default_factory=set)
    merged: list[str] = field(default_factory=list)
    uncalculated: list[tuple[int, int]] = field(default_factory=list)

    @classmethod
    def of(cls, xml: IO[bytes], stale: bool) -> "_Layout":
        """In a `stale` workbook, the writer left 0 for each formula's result."""
        from openpyxl.utils import coordinate_to_tuple

        layout = cls()
        parser = expat.ParserCreate(namespace_separator=" ")
        row = column = 0
        cell: dict[str, str] = {}
        result: list[str] | None = None

        def start(tag: str, attributes: dict[str, str]) -> None:
            nonlocal row, column, cell, result
            name = tag.rpartition(" ")[2]
            if name == "c":
                cell = attributes
                column = column + 1
            elif name == "v" and result is not None:
                parser.CharacterDataHandler = result.append
            elif name == "f" and tag.endswith("/main f") and "microsoft" not in tag:
                result = []
                parser.EndElementHandler = end
            elif name == "row":
                row = int(float(attributes.get("r", row + 1)))
                column = 0
                if attributes.get("hidden") in ("1", "true"):
                    layout.hidden.add(row)
            elif name == "mergeCell":
                layout.merged.append(attributes["ref"])

        def end(tag: str) -> None:
            nonlocal result
            parser.CharacterDataHandler = None
            if tag.endswith(" c") and result is not None:
                text = "".join(result)
                result = None
                parser.EndElementHandler = None
                if (not text and cell.get("t") != "str") or (stale and text == "0"):
                    place = coordinate_to_tuple(cell["r"]) if "r" in cell else (row, column)
                    layout.uncalculated.append(place)

        parser.StartElementHandler = start
        parser.ParseFile(xml)
        return layout


def _grid(source: str, sheet: Any, layout: _Layout) -> np.ndarray[Any, np.dtype[np.object_]]:
    from openpyxl.utils import range_boundaries

    def check(height: int, width: int) -> None:
        if height > _MOST_ROWS or height * width > _MOST_CELLS:
            raise InputError(
                f"{source} reaches row {height:,} and column {width:,}, and the limit is "
                f"{_MOST_CELLS:,} cells. Delete any stray cells, or save it as CSV."
            )

    rows = {}
    texts = dict[str, str]()
    height = max((row for row, _ in layout.uncalculated), default=0)
    width = max((column for _, column in layout.uncalculated), default=0)
    for number, row in enumerate(_rows(sheet), 1):
        if row or number > _MOST_ROWS:
            height = max(height, number)
            width = max(width, len(row))
            check(height, width)
            rows[number] = [texts.setdefault(text, text) for text in row]
    grid = np.full((height, width), "", object)
    for number, row in rows.items():
        grid[number - 1, : len(row)] = row
    for number, column in layout.uncalculated:
        grid[number - 1, column - 1] = UNCALCULATED
    for cells in layout.merged:  # a cell that spans rows holds for each of them
        left, top, _, bottom = range_boundaries(cells)
        if left and top and top <= height and left <= width:
            grid[top:bottom, left - 1] = grid[top - 1, left - 1]
    return grid
