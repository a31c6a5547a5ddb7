"""From a file to UTF-8 text, whatever its encoding, line ends or compression."""

import codecs
import contextlib
import gzip
import hashlib
import io
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from neurovalue._checks import unreadable
from neurovalue._errors import InputError
from neurovalue.io import _limits as limits

_SAVE = "Save it as CSV."
_COUNT = "If it holds spikes, `neurovalue counts` makes the table."
_UNPACK = "Unpack it first."
_OTHER_FORMATS = {
    b"PK\x03\x04": ("an Excel workbook or a zip archive", _SAVE),
    b"\xd0\xcf\x11\xe0": (
        "an Excel workbook of the old .xls kind, or one with a password",
        "Save it as .xlsx without a password, or as CSV.",
    ),
    b"PAR1\x15": ("a Parquet file", _SAVE),
    b"\x89HDF": ("an HDF5 or NWB file", _COUNT),
    b"MATLAB 5.0": ("a MAT file", _COUNT),
    b"MATLAB 7.3": ("a MAT file", _COUNT),
    b"\x93NUMPY": ("a NumPy file", _SAVE),
    b"\xfd7zXZ": ("an xz archive", _UNPACK),
    b"BZh91AY": ("a bzip2 archive", _UNPACK),
    b"\x28\xb5\x2f\xfd": ("a Zstandard archive", _UNPACK),
}
_PIECE_BYTES = 2**24


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            limits.check_bytes(path, size := os.fstat(file.fileno()).st_size)
            return file.read() if size else _within_limits(path, file, None)  # a pipe has no size
    except OSError as cause:
        raise unreadable(path, cause) from None


def unzipped(path: Path, raw: bytes) -> bytes:
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    try:
        return _within_limits(path, gzip.GzipFile(fileobj=(packed := io.BytesIO(raw))), packed)
    except (OSError, EOFError, zlib.error) as cause:
        raise InputError(f"{path} is damaged or cut short ({cause}). Copy it again.") from None


def _within_limits(path: Path, stream: io.BufferedIOBase, packed: io.BytesIO | None) -> bytes:
    whole = io.BytesIO()
    while piece := stream.read(_PIECE_BYTES):
        limits.check_bytes(path, whole.tell() + len(piece), packed.tell() if packed else None)
        whole.write(piece)
    return whole.getvalue()


@contextlib.contextmanager
def damage_refused(path: Path, kind: str) -> Iterator[None]:
    """Around another library's reader, which may meet a damaged file with any exception."""
    try:
        yield
    except (InputError, MemoryError):
        raise
    except Exception as cause:
        said = " ".join(str(cause.args[-1] if cause.args else "").split())[:200]
        raise InputError(
            f"{path} cannot be read as {kind} ({said or type(cause).__name__}). It may be damaged "
            "or cut short. Copy it or save it again."
        ) from cause


def as_utf8(path: Path, raw: bytes) -> bytes:
    """The text in UTF-8, with every line ending in a line feed and no blank lines at the end."""
    for signature, (kind, remedy) in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise InputError(f"{path} is {kind}, not a text table. {remedy}")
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
            return _with_line_feeds(data.replace(codecs.BOM_UTF8, b""))
    raise InputError(f"{path} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")


def _with_line_feeds(data: bytes) -> bytes:
    """A large file that is already so is not copied."""
    if b"\r" in data:
        data = re.sub(rb"\r+\n|(\r+)", _feeds, data) if b"\r\r" in data else data
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    if not (data.endswith(b"\n") and data[-2:-1] not in b"\x1a\n "):
        data = data.rstrip(b"\x1a\n ") + b"\n"
    return b"" if data.isspace() else data


def _feeds(returns: re.Match[bytes]) -> bytes:
    """Returns before a line feed end one line. Without it, each ends a line."""
    return b"\n" * len(returns[1] or b"\r")


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
