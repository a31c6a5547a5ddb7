"""From first-level maps to t maps, cluster thresholds and cluster tables."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from neurovalue.fmri._clusters import as_point, list_clusters, sums_of, t_of_sums
from neurovalue.fmri._contrasts import OWN_MODEL, Contrast
from neurovalue.fmri._first_level import FirstLevelFit
from neurovalue.fmri._monte_carlo import NoiseJob, fwhm_in_voxels, threshold_of
from neurovalue.fmri._regions import SITES
from neurovalue.fmri._sign_flips import FlipJob, Shares, critical_t
from neurovalue.fmri._smoothness import LEAST_MAPS, smoothness_voxels
from neurovalue.fmri._volume import Singles, as_volume
from neurovalue.resampling import Resampler
from neurovalue.stats._pvalues import ALPHA
from neurovalue.studies._fmri.first_level import FirstLevel
from neurovalue.studies._fmri.result import FmriSettings, Map


def _across_people(maps: Singles, level: FirstLevel, smoothing_mm: float) -> FirstLevelFit:
    """The residuals of so few people show no smoothness, which is at least the smoothing."""
    n = len(maps)
    total, squares = sums_of(maps)
    widths = smoothing_mm / level.grid.voxel_mm
    widths = smoothness_voxels(maps, level.mask) if n >= LEAST_MAPS else widths
    return FirstLevelFit(total / n, t_of_sums(total, squares, n), n - 1, widths)


def second_level(
    level: FirstLevel,
    contrasts: Mapping[str, Contrast],
    is_group: bool,
    settings: FmriSettings,
    resampler: Resampler,
) -> tuple[dict[str, Map], dict[str, Any]]:
    """For contrasts that enough people have: the tables, and the images by name."""
    grid = level.grid
    mask = level.mask
    p_voxel = settings.p_voxel
    n = settings.resamples
    fits = [
        _across_people(level.maps[name], level, settings.smoothing_mm)
        if is_group
        else level.fits[name]
        for name in contrasts
    ]
    widths = [fit.fwhm_voxels for fit in fits]
    if settings.noise_fwhm_mm is not None:
        widths = [fwhm_in_voxels(settings.noise_fwhm_mm, grid.voxel_mm)] * len(fits)
    sizes = {
        "monte_carlo": resampler.run(
            NoiseJob.create(mask, widths, p_voxel, True), n, "smooth noise"
        )
    }
    if is_group:
        shares = [
            Shares.create(level.maps[k], np.array(level.people[k]), p_voxel) for k in contrasts
        ]
        sizes["sign_flip"] = resampler.run(FlipJob(mask, tuple(shares), True), n, "sign flips")
    overall = threshold_of(sizes["sign_flip" if is_group else "monte_carlo"].max(axis=1), ALPHA)
    tables = {}
    images = {}
    for k, ((name, contrast), fit) in enumerate(zip(contrasts.items(), fits, strict=True)):
        sites = {k: s.centre_mm for k, s in SITES.items() if contrast.model != OWN_MODEL}
        least_t = critical_t(p_voxel, fit.df)
        beyond = (
            shares[k].beyond()
            if is_group
            else (np.sign(fit.t) * (abs(fit.t) > least_t)).astype("i1")
        )
        nulls = {f"{way}_pvalue": threshold_of(null[:, k], ALPHA) for way, null in sizes.items()}
        clusters, others, rows = list_clusters(
            fit.t, beyond, mask, grid, nulls | {"overall_pvalue": overall}, sites
        )
        tables[name] = Map(
            title=contrast.title or contrast.expression,
            model=contrast.model,
            expression=contrast.expression,
            people=len(level.people[name]),
            left_out=tuple(level.left_out[name]),
            df=fit.df,
            t_range=(float(fit.t.min()), float(fit.t.max())),
            t_threshold=least_t,
            fwhm_mm=as_point(widths[k] * grid.voxel_mm),
            monte_carlo_size=nulls["monte_carlo_pvalue"].size,
            sign_flip_size=nulls["sign_flip_pvalue"].size if is_group else None,
            overall_size=overall.size,
            clusters=clusters,
            unlisted_clusters=others,
        )
        for kind, inside in (("t", fit.t), ("effect", fit.effect), ("clusters", rows)):
            images[f"{name}_{kind}"] = grid.image(as_volume(mask, inside))
        images[f"{name}_t"].header.set_intent("t test", (fit.df,))
    return tables, images
