"""The figures, CSV tables and NIfTI maps of an `fmri` result."""

from dataclasses import astuple, fields
from functools import partial
from pathlib import Path

from neurovalue.errors import InputError
from neurovalue.fmri._regions import SITES
from neurovalue.io._nifti import as_bytes
from neurovalue.plot import brain
from neurovalue.plot import fmri as plots
from neurovalue.report._layout import Drawings, Layout, Rows
from neurovalue.stats._means import mean_test
from neurovalue.studies._fmri.result import FmriResult, Person, Region
from neurovalue.studies._load import read_result

_REGION = ("region", "selection", "unsettled")
_PAPER = {"orbitofrontal": "ofc", "orbitofrontal_behaviour": "ofc", "striatum": "striatum"}


def _drawings(result: FmriResult) -> Drawings:
    shown = plots.shown_regions(result) if result.data.paper else {}
    drawn = {name: getattr(plots, name) for name, region in _PAPER.items() if region in shown}
    drawn |= {"maps": brain.maps} if result.maps else {}
    drawn |= {"regions": plots.regions} if plots.other_regions(result) else {}
    return {name: partial(draw, result) for name, draw in drawn.items()}


def _images(result: FmriResult) -> dict[str, bytes]:
    names = (name for name in result._map_names() if name in result.maps)
    return {f"maps/{name}.nii.gz": as_bytes(result.maps[name]) for name in names}


def _maps_in(folder: Path) -> list[str]:
    """The maps of an earlier result, which would be stale beside a new one."""
    try:
        earlier = read_result(folder / "result.json")
    except InputError:
        return []
    names = earlier._map_names() if isinstance(earlier, FmriResult) else []
    return [f"maps/{name}.nii.gz" for name in names]


def _clusters(result: FmriResult) -> Rows:
    places = (f"{point}_{axis}_mm" for point in ("peak", "centre") for axis in "xyz")
    ways = ("monte_carlo", "sign_flip", "overall")
    pvalues = [f"{way}_pvalue{end}" for way in ways for end in ("", "_error")]
    yield "contrast", "cluster", "space", "voxels", "volume_mm3", "peak_t", *places, *pvalues
    space = result.data.space.name if result.data.space else ""
    for name, table in result.contrasts.items():
        for k, c in enumerate(table.clusters, 1):
            tests = (getattr(c, name) for name in pvalues)
            yield name, k, space, c.voxels, c.volume_mm3, c.peak_t, *c.peak_mm, *c.centre_mm, *tests


def _named(region: Region) -> tuple[str, str, int]:
    return region.name, region.selection, int(region.unsettled)


def _regions(result: FmriResult) -> Rows:
    yield *_REGION, "term", "subject", "change", "unit"
    for region in result.regions:
        for term, changes in region.change.items():
            for person, change in zip(result.data.people, changes.tolist(), strict=True):
                yield *_named(region), term, person.subject, change, result.data.unit


def _averages(result: FmriResult) -> Rows:
    yield *_REGION, "condition", "time_s", "mean", "standard_error", "unit"
    for region in result.regions:
        a = region.average
        for kind, mean in a.mean.items():
            for row in zip(
                *(x.tolist() for x in (a.times_s, mean, a.standard_error[kind])), strict=True
            ):
                yield *_named(region), kind, *row, a.unit


def _tests(result: FmriResult) -> Rows:
    yield (
        *(*_REGION, "test", "outcome", "predictor", "control", "people", "estimate"),
        *("low", "high", "statistic", "pvalue", "adjusted_pvalue", "standardised", "reverse_bound"),
    )
    for region in result.regions:
        for t in region.tests:
            what = (
                *_named(region),
                t.kind,
                t.outcome,
                t.predictor,
                t.control,
                t.people,
            )
            more = t.statistic, t.pvalue, t.adjusted_pvalue, t.standardised, t.bounds[1]
            yield *what, t.estimate, *t.interval, *more


def _people(result: FmriResult) -> Rows:
    yield *(field.name for field in fields(Person)), *result.behaviour
    for k, person in enumerate(result.data.people):
        yield *astuple(person), *(float(column[k]) for column in result.behaviour.values())


def _extras(result: FmriResult) -> dict[str, object]:
    return {"sites": SITES, "mean_test": mean_test, "shown": plots.shown_regions(result)}


_TABLES = {
    "clusters": _clusters,
    "regions": _regions,
    "averages": _averages,
    "tests": _tests,
    "people": _people,
}
LAYOUT = Layout((*_PAPER, "maps", "regions"), _drawings, _TABLES, _extras, _images, _maps_in)
