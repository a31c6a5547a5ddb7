"""Find runs and their companions in fMRIPrep's BIDS derivatives."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from neurovalue._errors import InputError
from neurovalue._spelling import option
from neurovalue._wording import natural, split_condition
from neurovalue.io._nifti import SUFFIXES, is_image
from neurovalue.io._text import as_utf8, read_bytes
from neurovalue.tables._where import ORDERS, limit_of

_ENTITY = re.compile(r"(?:^|_)([a-z]+)-([A-Za-z0-9+]+)(?=[_.]|$)")
_ONE_OF_EACH = ("task", "space", "cohort", "res", "echo", "rec")
_ALIASES = {"subject": "sub", "session": "ses"}


def entities(path: Path) -> dict[str, str]:
    """The key-value pairs of a name, such as sub-01_run-1."""
    return dict(_ENTITY.findall(path.name))


def same_label(a: str, b: str) -> bool:
    return a.casefold() == b.casefold() or (a.isdigit() and b.isdigit() and int(a) == int(b))


def find_runs(folder: Path) -> list[Path]:
    for root in (folder, folder / "fmriprep", folder / "derivatives" / "fmriprep"):
        files = (path for inner in ("", "ses-*/") for path in root.glob(f"sub-*/{inner}func/sub-*"))
        if found := [p for p in files if is_image(p) and "_desc-preproc_bold." in p.name]:
            return sorted(found, key=natural)
    raise InputError(
        f"{folder} has no sub-*/func/*_desc-preproc_bold.nii.gz. Give fMRIPrep's output folder, or "
        f"name the preprocessed images themselves, with {option('events')}."
    )


def select(images: Sequence[Path], where: Mapping[str, Sequence[str]]) -> list[bool]:
    """Which images meet every condition on the entities of their names."""
    keep = [True] * len(images)
    for condition, values in where.items():
        key, sign = split_condition(condition)
        labels = [entities(path).get(_ALIASES.get(key, key), "") for path in images]
        for value in values:
            occurs = any(same_label(value, label) for label in labels)
            if not any(labels) or (sign == "=" and not occurs):
                found = ", ".join(sorted(set(labels) - {""})[:20]) or "no such part"
                raise InputError(f"No image's name has {key}-{value}. The names have {found}.")
        met = [_meets(label, key, sign, values) for label in labels]
        keep = [kept and meets for kept, meets in zip(keep, met, strict=True)]
    if not any(keep):
        raise InputError(f"No image meets all of the {option('where')} conditions at once.")
    return keep


def _meets(label: str, key: str, sign: str, values: Sequence[str]) -> bool:
    if sign in ORDERS:
        limits = [limit_of(key, sign, value) for value in values]
        return label.isdigit() and all(ORDERS[sign](int(label), limit) for limit in limits)
    return any(same_label(value, label) for value in values) == (sign == "=")


def check_alike(images: Sequence[Path], where: Mapping[str, Sequence[str]]) -> None:
    """A folder often holds each run in several spaces, and several tasks."""
    for key in _ONE_OF_EACH:
        labels = sorted({entities(path).get(key, "") for path in images})
        if len(labels) > 1 and not (key == "task" and key in where):
            raise InputError(
                f"The images have more than one {key}: {', '.join(x or 'none' for x in labels)}. "
                f"Choose with {option('where', {key: labels[-1]})}."
            )


def root_of(image: Path) -> Path | None:
    """The dataset's folder, if the image is in its sub-* folder."""
    subject = f"sub-{entities(image).get('sub')}"
    return next((p.parent for p in image.absolute().parents[:3] if p.name == subject), None)


def _inherited(image: Path, root: Path | None, ending: str) -> Iterator[Path]:
    """The files that an image inherits, the nearest and most specific first."""
    own = entities(image)
    home = root_of(image)
    inner = image.absolute().parent.relative_to(home) if home else Path()
    folders = [root / part for part in (inner, *inner.parents)] if root else [image.parent]
    for folder in folders:
        fitting = (
            (-len(theirs), path)
            for path in folder.glob(f"[!.]*{ending}")
            if (theirs := entities(path))
            and all(k == "desc" or same_label(v, own.get(k, "")) for k, v in theirs.items())
        )
        yield from (path for _, path in sorted(fitting))


def find_events(image: Path, raw: Path | None) -> Path | None:
    """fMRIPrep copies no events, so they are also sought where the raw dataset usually is."""
    roots = [raw] if raw else [home := root_of(image)]
    if not raw and home:
        roots += [home / "sourcedata" / "raw", home / "sourcedata"]
        roots += [p.parent for p in (home, home.parent) if p.name == "derivatives"]
    return next((path for root in roots for path in _inherited(image, root, "_events.tsv")), None)


def find_confounds(image: Path) -> Path | None:
    endings = ("_desc-confounds_timeseries.tsv", "_desc-confounds_regressors.tsv")
    return next((path for ending in endings for path in _inherited(image, None, ending)), None)


def find_mask(image: Path) -> Path | None:
    stem, found, _ = image.name.partition("_desc-preproc_bold.")
    paths = (image.with_name(f"{stem}_desc-brain_mask{suffix}") for suffix in SUFFIXES)
    return next((path for path in paths if found and (path.exists() or path.is_symlink())), None)


def sidecar_seconds(image: Path, key: str) -> tuple[float, Path] | None:
    """A time from the JSON files that describe the image, and the file that gave it."""
    own = image.with_name(re.sub(r"(?i)\.nii(\.gz)?$", ".json", image.name))
    others = _inherited(image, root_of(image), "_bold.json")
    for path in (own, *(p for p in others if entities(p).get("desc", "preproc") == "preproc")):
        if path.is_file():
            try:
                seconds = dict(json.loads(as_utf8(path, read_bytes(path)))).get(key)
            except (ValueError, TypeError) as cause:
                raise InputError(f"{path} is not a JSON object ({cause}). Correct it.") from None
            if isinstance(seconds, int | float) and abs(seconds) < 1e6:
                return float(seconds), path
            if seconds is not None:
                raise InputError(f"{path}: {key} must be a number of seconds, not {seconds!r}.")
    return None
