"""What calamine does not tell of an .xlsx sheet.

It reads an error, and a formula without a result, as an empty cell, and 007 as 7. It knows of no
hidden rows. And it takes memory for the whole of a sheet, however far a stray cell lies.
"""

import functools
import io
import posixpath
import re
import zipfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple
from xml.etree import ElementTree

from neurovalue._errors import InputError
from neurovalue.io import _limits as limits
from neurovalue.tables._cells import UNCALCULATED

_PADDED = re.compile(r'(?:"([^"]*)"|\\(.))?(00+)')  # 000, or "s"00
_EXACT_DIGITS = 15
_TRUE = ("1", "true")


class _Padding(NamedTuple):
    prefix: str
    digits: int


@dataclass
class Survey:
    height: int = 0
    width: int = 0
    texts: dict[tuple[int, int], str] = field(default_factory=dict)
    """In place of calamine's, by row and column, counted from 0."""
    hidden: list[int] = field(default_factory=list)
    """Rows, counted from 1."""
    notes: list[str] = field(default_factory=list)


class Surveyor:
    def __init__(self, path: Path, data: bytes) -> None:
        self._archive = zipfile.ZipFile(io.BytesIO(data))
        unpacked = sum(entry.file_size for entry in self._archive.infolist())
        limits.check_bytes(path, unpacked, len(data))
        if "xl/workbook.xml" not in self._archive.namelist():
            raise InputError(
                f"{path} is a zip archive, and not an Excel .xlsx workbook. Unpack it, or save the "
                "table as .xlsx or CSV."
            )
        # Such a workbook's writer left 0 for each formula's result.
        calculations = self._find("xl/workbook.xml", "{*}calcPr")
        self._is_stale = any(each.get("fullCalcOnLoad") in _TRUE for each in calculations)
        self._paddings = self._read_paddings()

    def survey(self, title: str) -> Survey:
        survey = Survey()
        row = 0
        for _, element in ElementTree.iterparse(self._archive.open(self._part(title))):
            if element.tag.endswith("}row") and not element.tag.endswith("Drawing}row"):
                row = int(float(element.get("r", row + 1)))
                if element.get("hidden") in _TRUE:
                    survey.hidden.append(row)
                self._survey_row(element, row, survey)
                element.clear()
        return survey

    def _survey_row(self, cells: ElementTree.Element, row: int, survey: Survey) -> None:
        namespace = cells.tag.removesuffix("row")
        column = 0
        for cell in cells:
            letters = cell.get("r", "").rstrip("0123456789")
            column = _column_number(letters) if letters else column + 1
            if len(cell):
                survey.height = max(survey.height, row)
                survey.width = max(survey.width, column)
                if text := self._own_text(cell, namespace):
                    survey.texts[row - 1, column - 1] = text

    def _own_text(self, cell: ElementTree.Element, namespace: str) -> str | None:
        kind = cell.get("t", "n")
        value = cell.findtext(f"{namespace}v", "")
        if cell.find(f"{namespace}f") is not None:
            has_no_result = not value and kind != "str"
            if has_no_result or (self._is_stale and value == "0"):
                return UNCALCULATED
        if kind == "e":
            return value
        whole = value.removesuffix(".0")
        if kind != "n" or not whole.isdigit():
            return None
        if padding := self._paddings.get(cell.get("s", "0")):
            return padding.prefix + whole.zfill(padding.digits)
        return whole if len(whole) > _EXACT_DIGITS else None

    def _find(self, part: str, elements: str) -> list[ElementTree.Element]:
        if part not in self._archive.namelist():
            return []
        return ElementTree.parse(self._archive.open(part)).findall(elements)

    def _part(self, title: str) -> str:
        """The file of the archive that holds this sheet."""
        sheets = self._find("xl/workbook.xml", "{*}sheets/{*}sheet")
        sheet = next(each for each in sheets if each.get("name") == title)
        link = next(value for name, value in sheet.items() if name.endswith("}id"))
        links = self._find("xl/_rels/workbook.xml.rels", "{*}Relationship")
        target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
        return posixpath.join("/xl", target).lstrip("/")

    def _read_paddings(self) -> dict[str, _Padding]:
        """For each style that makes a label of a number, by the style's number."""
        formats = self._find("xl/styles.xml", "{*}numFmts/{*}numFmt")
        codes = {each.get("numFmtId"): each.get("formatCode", "") for each in formats}
        paddings = {}
        for number, style in enumerate(self._find("xl/styles.xml", "{*}cellXfs/{*}xf")):
            if padded := _PADDED.fullmatch(codes.get(style.get("numFmtId"), "")):
                in_quotes, escaped, zeros = padded.groups()
                paddings[str(number)] = _Padding(in_quotes or escaped or "", len(zeros))
        return paddings


@functools.cache
def _column_number(letters: str) -> int:
    number = 0
    for letter in letters.upper():
        number = 26 * number + ord(letter) - ord("A") + 1
    return number
