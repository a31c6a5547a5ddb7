"""How much is read. Sizes are checked before the memory for them is taken."""

from neurovalue._errors import InputError

MOST_BYTES = 4 * 10**9
MOST_ROWS = 50_000_000
MOST_COLUMNS = 20_000
MOST_CELLS = 500_000_000
MOST_EXPANSION = 200
ANY_EXPANSION_BYTES = 10**8  # small files may be as repetitive as they like

_REMEDY = "Split it, or leave out what is not needed."


def check_bytes(source: object, size: int, packed: int | None = None) -> None:
    """`packed` is the room that these bytes take in the file, if they are compressed."""
    if size > MOST_BYTES:
        raise InputError(f"{source} holds over {MOST_BYTES / 1e9:g} GB, the limit. {_REMEDY}")
    if packed is not None and size > max(ANY_EXPANSION_BYTES, MOST_EXPANSION * packed):
        raise InputError(
            f"{source} unpacks to over {MOST_EXPANSION} times its size, the limit. If it is "
            "sound, save it without compression."
        )


def check_shape(source: object, rows: int, columns: int) -> None:
    for size, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    ):
        if size > most:
            raise InputError(f"{source} has {size:,} {what}, and the limit is {most:,}. {_REMEDY}")
