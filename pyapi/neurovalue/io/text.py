"""From a file to UTF-8 text, whatever its encoding, line ends or compression."""

import codecs
import gzip
import re
import zlib
from pathlib import Path

from neurovalue.errors import InputError

_OTHER_FORMATS = {
    b"PK\x03\x04": "an Excel workbook or a zip archive",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"PAR1": "a Parquet file",
    b"\x89HDF": "an HDF5 or NWB file",
    b"MATLAB 5.0": "a MAT file",
    b"MATLAB 7.3": "a MAT file",
    b"\x93NUMPY": "a NumPy file",
}


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as cause:
        raise InputError(f"{path} cannot be read: {cause.strerror}. Check the path.") from None


def unzipped(path: Path, raw: bytes) -> bytes:
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    try:
        return gzip.decompress(raw)
    except (OSError, EOFError, zlib.error) as cause:
        raise InputError(f"{path} is damaged or cut short ({cause}). Copy it again.") from None


def as_utf8(path: Path, raw: bytes) -> bytes:
    """The text in UTF-8, with every line ending in a line feed and no blank lines at the end."""
    for signature, kind in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise InputError(f"{path} is {kind}, not a text table. Save the table as CSV.")
    encodings = ["utf-8-sig", "cp1252"]
    if raw.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        encodings = ["utf-32"]
    elif raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        encodings = ["utf-16"]
    elif b"\0" in raw[:4]:
        encodings = ["utf-16-be" if raw[0] == 0 else "utf-16-le"]
    for encoding in encodings:
        try:
            data = raw if raw.isascii() and len(encodings) > 1 else raw.decode(encoding).encode()
        except UnicodeError:
            continue
        if b"\0" not in data:
            data = data.replace(codecs.BOM_UTF8, b"").rstrip(b"\x1a\r\n ")
            data = re.sub(rb"\r+\n|\r", b"\n", data) if b"\r" in data else data
            return data + b"\n" if data.strip() else b""
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
