"""The sample lines of an EyeLink ASC file, whose columns depend on the recording's settings."""

import csv
import io
import re
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

_FLAGS = re.compile(rb"[.A-Z]{3,}")
_PLAIN = bytes.maketrans(b",\v\f", b".  ")  # so that pandas finds the words that `split` does


class BadLine(Exception):
    """A line's number, and what is wrong with it."""


@dataclass
class Block:
    """From one START line to the next."""

    number: int
    start_ms: float
    eyes: list[str]
    end_ms: float = np.nan
    pupil: str = ""
    samples: list[str] = field(default_factory=list)
    """The words of its SAMPLES line."""
    events: list[str] = field(default_factory=list)
    lines: list[bytes] = field(default_factory=list)
    line_numbers: list[int] = field(default_factory=list)

    @property
    def rate_hz(self) -> float:
        found = re.search(r"RATE (\d+(\.\d*)?)", " ".join([*self.samples, *self.events]))
        return float(found[1]) if found else np.nan


def eyes_in(words: list[str]) -> list[str]:
    return [eye for eye in ("left", "right") if eye.upper() in words]


def number(word: bytes, line: int) -> float:
    if word == b".":
        return np.nan
    if not re.fullmatch(rb"[-+]?\d+([.,]\d*)?([eE][-+]?\d{1,2})?", word):
        raise BadLine(line, f"{word.decode(errors='replace')[:40]!r} is not a number")
    return float(word.replace(b",", b"."))


def samples_of(block: Block) -> pd.DataFrame:
    by_width = defaultdict(list)
    for i, line in enumerate(block.lines):
        by_width[len(line.split())].append(i)
    usual = max(by_width, key=lambda width: (len(by_width[width]), -width))
    for width, rows in by_width.items():
        if width > usual and b"." not in block.lines[by_width[usual][0]].split():
            raise BadLine(block.line_numbers[rows[0]], "it has more columns than the other samples")
    table = pd.concat([_alike(block, rows) for rows in by_width.values()]).sort_index()
    times = table["time_ms"].to_numpy(copy=True)
    if (back := np.flatnonzero(np.diff(times) < 0)).size:
        raise BadLine(block.line_numbers[back[0] + 1], "its time is before that of the last sample")
    if block.rate_hz == 2000 and not (times % 1).any():
        second = np.diff(times, prepend=np.nan) == 0
        second[0] = len(times) > 1 and not second[1]  # a block may begin on the half millisecond
        times[second] += 0.5
    for name in (f"{eye}_pupil" for eye in ("left", "right")):
        if name in table:
            table[name] = table[name].where(table[name] != 0)
    table["time_ms"] = times
    table.insert(1, "block", block.number)
    return table


def _alike(block: Block, rows: list[int]) -> pd.DataFrame:
    """Lines with the same number of words."""
    names = _columns(block, block.lines[rows[0]].split(), block.line_numbers[rows[0]])
    text = b"\n".join(block.lines[i] for i in rows).translate(_PLAIN)
    numeric = [name for name in names if not name.endswith("flags")]
    try:
        table = pd.read_csv(
            io.BytesIO(text),
            sep=r"\s+",
            names=names,
            index_col=False,
            dtype={name: float if name in numeric else "category" for name in names},
            na_values=["."],
            keep_default_na=False,
            quoting=csv.QUOTE_NONE,
        )
        if table["time_ms"].isna().any() or np.isinf(table[numeric].to_numpy()).any():
            raise ValueError
    except ValueError:
        for i in rows:
            for name, word in zip(names, block.lines[i].split(), strict=True):
                if name in numeric:
                    number(word, block.line_numbers[i])
        raise BadLine(block.line_numbers[rows[0]], "the samples from here on are damaged") from None
    if len(names) < 1 + 3 * len(eyes_in(block.samples) or block.eyes):
        # Some converters shorten the lines on which no eye is seen.
        if (seen := table[numeric[1:]].fillna(0).any(axis=1).to_numpy()).any() or len(names) < 4:
            raise BadLine(block.line_numbers[rows[seen.argmax()]], "the sample has too few columns")
        table = table[["time_ms"]]
    return table.set_axis(rows)


def _columns(block: Block, words: list[bytes], line: int) -> list[str]:
    declared = block.samples
    eyes = eyes_in(block.samples) or block.eyes
    if not eyes:
        raise BadLine(line, "its START line names no eye")
    names = ["time_ms", *(f"{eye}_{what}" for eye in eyes for what in ("x", "y", "pupil"))]
    extras = [f"{eye}_{axis}_velocity" for eye in eyes for axis in "xy" if "VEL" in declared]
    if "RES" in declared:
        extras += ["x_px_per_deg", "y_px_per_deg"]
    extras += [name for name in ("input", "buttons") if name.upper() in declared]
    target = ["target_x", "target_y", "target_distance_mm"] if "HTARGET" in declared else []
    further = sum(not _FLAGS.fullmatch(word) for word in words) - len(names)
    # HTARGET may be declared and absent. Columns that nothing explains keep neutral names.
    fitting = [option for option in (extras + target, extras) if len(option) == further]
    names += fitting[0] if fitting else [f"unnamed_{k + 1}" for k in range(further)]
    numbers = iter(names)
    flags = iter(["flags", "target_flags"])
    columns = [next(flags if _FLAGS.fullmatch(word) else numbers, "") for word in words]
    if "" in columns or "flags" in columns[: min(len(words), 4)]:
        raise BadLine(line, "it is not a sample as EDF2ASC writes them")
    return columns
