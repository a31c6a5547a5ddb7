"""Compare each kernel's speed over its expert baseline with a floor. Exits with 1 if below."""

import argparse
import os
import sys
from statistics import median

import floors
import machine
from ratios import measure
from workloads import WORKLOADS

ROUNDS, SHORT_ROUNDS = 45, 9
REPEATS, NARROW = 3, 1.06
RECORDS = 10  # over several minutes: three in a row can all fall into one odd spell of the machine


def is_settled(ratios: list[float], floor: float) -> bool:
    """Failing takes several measurements below the floor, and passing narrowly takes as many."""
    if median(ratios) < floor:
        return sum(ratio < floor for ratio in ratios) >= REPEATS
    return median(ratios) > NARROW * floor or len(ratios) >= REPEATS


def too_slow(names: list[str], *, short: bool, slowed: bool) -> list[str]:
    """The workloads whose median ratio is below the floor, once that is settled."""
    here = machine.describe()
    limits = {name: floors.floor(name, here, tight=not short) for name in names}
    if unknown := [name for name in names if not limits[name]]:
        sys.exit(f'No ratio is recorded. Run: make bench-floors ARGS="{" ".join(unknown)}"')
    print("; ".join(f"{key} {text}" for key, text in here.items()), flush=True)
    found, unsettled = {name: [] for name in names}, names
    while unsettled:
        for name, ratio in measure(unsettled, SHORT_ROUNDS if short else ROUNDS, slowed).items():
            found[name].append(ratio)
        low = [name for name in names if median(found[name]) < limits[name].ratio]
        unsettled = [name for name in names if not is_settled(found[name], limits[name].ratio)]
        if unsettled:
            print(f"Measuring again: {', '.join(unsettled)}", flush=True)
    print(f"{'Over the expert':<16}{'ratio':>7}{'floor':>7}")
    for name, (ratio, kind) in limits.items():
        verdict = "SLOWER" if name in low else "ok"
        print(f"{name:<16}{median(found[name]):7.2f}{ratio:7.2f} {kind}  {verdict}")
    if not short and any(limit.kind == "loose" for limit in limits.values()):
        print(f"A loose floor may let a slowdown of {floors.LOOSE:g} times or more pass.")
        print("To record tight ones for this machine, run on unchanged code: make bench-floors")
    return low


def record(names: list[str]) -> None:
    runs = [measure(names, ROUNDS) for _ in range(RECORDS)]
    floors.record(machine.describe(), {n: median(run[n] for run in runs) for n in names})
    for name in names:
        print(f"{name:<16}", *(f"{run[name]:6.2f}" for run in runs))
    print(f"The medians are in {floors.FILE}.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=", ".join(WORKLOADS))
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument("--short", action="store_true", help="briefly, against the loose floors")
    mode.add_argument("--record", action="store_true", help="record this machine's ratios")
    mode.add_argument("--slowed", action="store_true", help="see it catch 1.5 times the work")
    given = parser.parse_args()
    names = given.names or list(WORKLOADS)
    if unknown := set(names) - set(WORKLOADS):
        parser.error(f"no workload is called {min(unknown)}. Choose from {', '.join(WORKLOADS)}.")
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # idle threads spin, and would add to the CPU time
    if given.record:
        record(names)
        return 0
    low = too_slow(names, short=given.short, slowed=given.slowed)
    if given.slowed:
        print(f"Caught {len(low)} of {len(names)} slowed kernels.")
        return int(low != names)
    print(f"{len(low)} of {len(names)} workloads are below their floors.")
    return int(bool(low))


if __name__ == "__main__":
    sys.exit(main())
