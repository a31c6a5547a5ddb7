"""A sheet of an Excel workbook, as the text that its cells stand for."""

import datetime
import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from neurovalue._errors import InputError, MissingExtra
from neurovalue._wording import counted
from neurovalue.io._excel_survey import Survey, Surveyor
from neurovalue.io._header import HEADER_WITHIN_LINES, Wanted, under_header
from neurovalue.io._text import damage_refused
from neurovalue.tables import Sheet
from neurovalue.tables._cells import as_text
from neurovalue.tables._sheet import listed, normal_name, quoted

_XLSX = b"PK\x03\x04"
_XLS = b"\xd0\xcf\x11\xe0"
_MOST_CELLS = 50_000_000
_XLS_NOTE = (
    "In an .xls workbook, a cell with an error counts as missing, hidden rows count, and a format "
    "such as 000 is not applied. Save it as .xlsx if that matters."
)


def is_workbook(data: bytes) -> bool:
    return data.startswith((_XLSX, _XLS))


def read_workbook(path: Path, data: bytes, tab: str | None, wanted: Wanted) -> Sheet:
    """The sheet named `tab`, or else the one that has the wanted columns."""
    with damage_refused(path, "an Excel workbook"):
        surveyor = Surveyor(path, data) if data.startswith(_XLSX) else None
        book = _open(path, data)
        sheets = []
        too_large = []
        for title in _titles(path, book, tab):
            survey = surveyor.survey(title) if surveyor else Survey(notes=[_XLS_NOTE])
            if survey.height * survey.width > _MOST_CELLS:
                too_large.append(_too_large(title, survey))
            elif grid := _grid(book.get_sheet_by_name(title), survey):
                sheets.append(_as_sheet(path, title, grid, survey, wanted))
    if too_large and not any(wanted.is_met_by(list(sheet.frame.columns)) for sheet in sheets):
        raise InputError(f"{path}: {too_large[0]} Delete any stray cells, or save it as CSV.")
    chosen = _choose(path, sheets, wanted)
    return replace(chosen, notes=(*chosen.notes, *too_large))


def _open(path: Path, data: bytes) -> Any:
    try:
        import python_calamine
    except ImportError:
        raise MissingExtra("formats") from None
    try:
        return python_calamine.load_workbook(io.BytesIO(data))
    except python_calamine.CalamineError:
        if "EncryptedPackage".encode("utf-16-le") in data:
            raise InputError(f"{path} has a password. Save a copy without one.") from None
        raise


def _titles(path: Path, book: Any, tab: str | None) -> list[str]:
    from python_calamine import SheetTypeEnum

    titles = [sheet.name for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if tab is None:
        return titles
    named = [title for title in titles if normal_name(title) == normal_name(tab)]
    if not named:
        raise InputError(f"{path} has no sheet {quoted(tab)}. Its sheets are {listed(titles)}.")
    return named


def _too_large(title: str, survey: Survey) -> str:
    return (
        f"The sheet {quoted(title)} was not read: it reaches row {survey.height:,} and column "
        f"{survey.width:,}, and the limit is {_MOST_CELLS:,} cells."
    )


def _grid(sheet: Any, survey: Survey) -> list[list[str]]:
    """The text of each cell from A1 on, or no rows if the sheet is empty."""
    rows = sheet.to_python(skip_empty_area=False)
    height = max(len(rows), survey.height)
    width = max(len(rows[0]) if rows else 0, survey.width)
    grid = np.full((height, width), "", object)
    for number, row in enumerate(rows):
        grid[number, : len(row)] = [_text(cell) for cell in row]
    for place, text in survey.texts.items():
        grid[place] = text
    for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
        if top < height and left < width:  # a cell that spans rows holds for each of them
            grid[top : bottom + 1, left] = grid[top, left]
    return grid.tolist() if grid.any() else []


def _text(cell: object) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, datetime.datetime):
        return str(cell).removesuffix(" 00:00:00")
    return as_text(cell)


def _as_sheet(
    path: Path, title: str, grid: list[list[str]], survey: Survey, wanted: Wanted
) -> Sheet:
    top = wanted.header(grid[:HEADER_WITHIN_LINES])
    frame = pd.DataFrame(grid[top:], dtype=object)
    row_numbers = np.arange(top, len(grid)) + 1
    sheet = under_header(frame, grid[top], f"{path}#{title}", row_numbers)
    notes = list(survey.notes)
    if hidden := int(np.isin(np.asarray(sheet.lines), survey.hidden).sum()):
        notes.append(
            f"The sheet {quoted(title)} has {counted(hidden, 'hidden row')}. Hidden rows "
            "count like the others. To leave them out, delete them or use --where."
        )
    return replace(sheet, tab=title, notes=tuple(notes))


def _choose(path: Path, sheets: list[Sheet], wanted: Wanted) -> Sheet:
    if not sheets:
        raise InputError(f"{path} is empty. It needs a row of column names, and rows under it.")
    fitting = [sheet for sheet in sheets if wanted.is_met_by(list(sheet.frame.columns))]
    if len(fitting) > 1:
        raise InputError(
            f"{path} has the columns in the sheets {listed([sheet.tab for sheet in fitting])}. "
            f'Name each sheet that you want in a path of its own: "{fitting[0].source}".'
        )
    # If none fits, the nearest gives the message about the column that it lacks.
    return max(fitting or sheets, key=lambda sheet: wanted.known(sheet.frame.columns))
