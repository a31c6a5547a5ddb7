"""The recorded ratios in floors.json, and the floors that follow from them."""

import json
from pathlib import Path
from typing import NamedTuple

FILE = Path(__file__).with_name("floors.json")
# The slowdown that fails. A tight floor lies about midway between no change and 1.5 times.
TIGHT, LOOSE = 1.2, 2.0


class Floor(NamedTuple):
    ratio: float
    kind: str


def _records() -> list[dict]:
    return json.loads(FILE.read_text()) if FILE.exists() else []


def floor(name: str, machine: dict[str, str], *, tight: bool) -> Floor | None:
    """Tight if that is wanted and this machine is recorded. Else loose, from the worst machine.

    Vector code and portable code are too far apart to share a floor.
    """
    records = [record for record in _records() if name in record["ratios"]]
    for record in records:
        if tight and record["machine"] == machine:
            return Floor(record["ratios"][name] / TIGHT, "tight")
    portable = machine["simd"] == "portable"
    alike = [r["ratios"][name] for r in records if (r["machine"]["simd"] == "portable") == portable]
    return Floor(min(alike) / LOOSE, "loose") if alike else None


def record(machine: dict[str, str], ratios: dict[str, float]) -> None:
    """Keep one record for each processor and level. Other versions' ratios are dropped."""

    def place(machine):
        return machine["processor"], machine["simd"]

    records = {place(record["machine"]): record for record in _records()}
    old = records.get(place(machine))
    kept = old["ratios"] if old and old["machine"] == machine else {}
    rounded = {name: float(f"{ratio:.3g}") for name, ratio in ratios.items()}
    records[place(machine)] = {"machine": machine, "ratios": kept | rounded}
    FILE.write_text(json.dumps([records[key] for key in sorted(records)], indent=2) + "\n")
