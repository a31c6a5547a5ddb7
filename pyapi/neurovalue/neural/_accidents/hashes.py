"""64-bit fingerprints of numbers and of runs of them. All of the arithmetic wraps around."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.tables._codes import Codes

Hashes = NDArray[np.uint64]
_BASE = 0x9E3779B97F4A7C15


def hashed(*columns: Floats | Codes) -> Hashes:
    """One fingerprint for each row of the columns. Numbers count to about seven digits."""
    word = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        if column.dtype.kind == "f":
            rounded = (column + 0.0).view(np.uint64) + np.uint64(1 << 28)
            word += rounded >> np.uint64(29)
        else:
            word += column.astype(np.uint64)
        for _ in range(2):
            word = (word + np.uint64(1)) * np.uint64(_BASE)
            word ^= word >> np.uint64(32)
    return word


def of_runs(symbols: Hashes, starts: Codes, stops: Codes) -> Hashes:
    """A fingerprint of each symbols[start:stop], which does not depend on where the run lies."""
    powers = np.full(len(symbols), _BASE, np.uint64).cumprod()
    inverse_powers = np.full(len(symbols), pow(_BASE, -1, 2**64), np.uint64).cumprod()
    running = np.concatenate([np.zeros(1, np.uint64), np.cumsum(symbols * powers)])
    return np.asarray((running[stops] - running[starts]) * inverse_powers[starts])


def first_alike(fingerprints: Hashes) -> Codes:
    """For each one, the place of the first that equals it."""
    codes = pd.factorize(fingerprints)[0]
    first = np.empty(len(codes), np.intp)
    first[codes[::-1]] = np.arange(len(codes))[::-1]
    return first[codes]
