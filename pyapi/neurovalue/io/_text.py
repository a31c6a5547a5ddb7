"""From a file to UTF-8 text, whatever its encoding, line ends or compression."""

import codecs
import contextlib
import gzip
import hashlib
import io
import math
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from charset_normalizer import CharsetMatch, from_bytes

from neurovalue._checks import unreadable
from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue.io import _limits as limits

_SAVE = "Save it as CSV."
_COUNT = "If it holds spikes, `neurovalue counts` makes the table."
_UNPACK = "Unpack it first."
_OTHER_FORMATS = {
    b"PK\x03\x04": ("an Excel workbook or a zip archive", _SAVE),
    b"\xd0\xcf\x11\xe0": ("an Excel workbook of the old .xls kind", _SAVE),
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
_OPENING_BYTES = 2**16
_USUAL_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]


class Decoded(NamedTuple):
    utf8: bytes
    """Every line ends in a line feed, and there are no blank lines at the end."""
    notes: tuple[str, ...]
    """Names the encoding, unless it is Unicode."""


def read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            limits.check_bytes(path, size)
            return file.read() if size else _within_limits(path, file, None)  # a pipe has no size
    except OSError as cause:
        raise unreadable(path, cause) from None


def unzipped(path: Path, raw: bytes) -> bytes:
    if not raw.startswith(b"\x1f\x8b"):
        return raw
    packed = io.BytesIO(raw)
    try:
        return _within_limits(path, gzip.GzipFile(fileobj=packed), packed)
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
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit, GeneratorExit):
        raise
    except BaseException as cause:  # a panic in a library written in Rust is no Exception
        said = " ".join(str(cause.args[-1] if cause.args else "").split())[:200]
        raise InputError(
            f"{path} cannot be read as {kind} ({said or type(cause).__name__}). It may be damaged "
            "or cut short. Copy it or save it again."
        ) from cause


def decode(path: Path, raw: bytes, encoding: str | None = None) -> Decoded:
    """A file's text, in the `encoding` if one is given, and else in one of the usual ones."""
    for signature, (kind, remedy) in _OTHER_FORMATS.items():
        if raw.startswith(signature):
            raise InputError(f"{path} is {kind}, not a text table. {remedy}")
    used = encoding or _usual_encoding(raw)
    try:
        data = raw.decode(used).encode()
        if b"\0" in data:
            raise UnicodeError("it has a zero byte")
    except UnicodeError:
        raise InputError(
            f"{path} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. Save it as "
            f"UTF-8, or name a table's encoding with {option('encoding')}."
        ) from None
    except (LookupError, ValueError):
        raise InputError(
            f"{option('encoding')} is {used!r:.60}, which is no encoding of text. Give a name such "
            "as cp1250, mac_roman or shift_jis."
        ) from None
    text = _with_line_feeds(data.replace(codecs.BOM_UTF8, b""))
    return Decoded(text, _encoding_notes(text, codecs.lookup(used).name, bool(encoding)))


def as_utf8(path: Path, raw: bytes) -> bytes:
    """The text of a file that holds no labels, so that no note on its encoding is due."""
    return decode(path, raw).utf8


def _usual_encoding(raw: bytes) -> str:
    """The library ranks by likeness to prose, and so takes a table with °C in UTF-8 for cp1252."""

    def doubts(match: CharsetMatch) -> tuple[bool, bool, bool]:
        opening = raw[:_OPENING_BYTES].decode(match.encoding, "replace")
        is_one_line = "\n" not in opening and "\r" not in opening
        return is_one_line, "\0" in opening, match.encoding != "utf_8"

    matches = from_bytes(
        raw, cp_isolation=_USUAL_ENCODINGS, threshold=math.inf, preemptive_behaviour=False
    )
    return min(matches, key=doubts).encoding if matches else "utf_8"


def _encoding_notes(text: bytes, encoding: str, was_given: bool) -> tuple[str, ...]:
    if encoding.startswith("utf") or text.isascii():
        return ()
    if was_given:
        return (f"The text was read as {encoding}.",)
    letter = re.findall(rb"[\xc0-\xff][\x80-\xbf]+", text)[0].decode()
    return (
        f"The text is not Unicode, and was read as Windows-1252 ({encoding}). If {letter!r} should "
        "be another letter, name the encoding, as in --encoding cp1250.",
    )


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
