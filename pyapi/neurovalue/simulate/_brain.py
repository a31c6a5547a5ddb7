"""A simulated person's scans: planted responses, noise, drift and head motion."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import special

from neurovalue._results import Floats
from neurovalue.fmri._grid import Grid
from neurovalue.fmri._models import GAMES, HIGH_WIN_POINTS, expected_best_other, prediction_errors
from neurovalue.fmri._smoothness import FWHM_PER_SIGMA, taps
from neurovalue.fmri._volume import Mask

SPACE = "MNI152NLin2009aSym"
TR_S = 2.0
SITES = {
    "ofc": [(14, 39, -16)],
    "striatum": [(-15, 4, -4), (15, 4, -4)],
    "caudate": [(13, 8, 10)],
    "visual": [(0, -85, 0)],
}
_BLOB_FWHM_MM = 16.0
_NOISE_FWHM_MM = 5.0
_NOISE_PERCENT = 1.5
_AUTOCORRELATION = 0.3


def planted(
    events: pd.DataFrame, effect: float, keenness: float, rng: np.random.Generator
) -> pd.DataFrame:
    """The height in percent of each event's response (events, sites). `keenness` is a z-score."""
    kind = events["trial_type"]
    relative = events["relative_score"]
    ofc, striatum, wins, errors = effect * (
        1 + 0.4 * rng.normal(size=4) + [0.5, 0.5, 0, 0] * np.array(keenness)
    )
    surprise = np.zeros(len(events))
    for game, prefix in GAMES.items():
        shown = (kind == f"{prefix}_rscore").to_numpy()
        own, lead = (column.to_numpy(np.float64)[shown] for column in (events["score"], relative))
        surprise[shown] = prediction_errors(own, lead, expected_best_other(game))
    won = kind.isin(["sk_score", "lk_score"]) & (events["score"] >= HIGH_WIN_POINTS)
    heights = {
        "ofc": ofc * (kind == "sk_rscore") * (0.6 + 0.25 * relative),
        "striatum": striatum * 0.6 * (kind == "sk_subtract"),
        "caudate": wins * 0.6 * won + errors * 0.12 * surprise,
        "visual": 1.0,
    }
    return pd.DataFrame(heights, index=events.index)


def _step_response(seconds: Floats) -> Floats:
    """The integral of the paper's two gammas, which start one TR late."""
    since = np.maximum(seconds - TR_S, 0)
    return np.asarray((special.gammainc(6, since) - special.gammainc(16, since) / 6) * 6 / 5)


@dataclass(frozen=True)
class Brain:
    grid: Grid
    mask: Mask
    level: Floats
    """(voxels,): the signal at rest, after the MNI template that comes with Nilearn."""
    blobs: Floats
    """(sites, voxels), with a peak of 1."""

    @classmethod
    def create(cls, voxel_mm: float) -> Self:
        from nilearn.datasets import load_mni152_template
        from scipy import ndimage

        template = load_mni152_template()
        corner = np.array([-78, -112, -72])
        size = np.array([156, 190, 156])
        affine = np.vstack([np.column_stack([voxel_mm * np.eye(3), corner]), [0, 0, 0, 1]])
        grid = Grid(tuple(np.ceil(size / voxel_mm).astype(int).tolist()), affine, 4)
        inverse = np.linalg.inv(template.affine) @ affine
        anatomy = ndimage.affine_transform(
            template.dataobj, inverse, output_shape=grid.shape, order=1
        )
        mask = anatomy > 0.2
        places = grid.places_mm(mask)
        sigma = _BLOB_FWHM_MM / FWHM_PER_SIGMA
        blobs = [
            sum(
                np.exp(-0.5 * ((places - centre) ** 2).sum(axis=1) / sigma**2) for centre in centres
            )
            for centres in SITES.values()
        ]
        return cls(grid, mask, 300 + 900 * anatomy[mask], np.array(blobs))

    def _noise(self, scans: int, rng: np.random.Generator) -> NDArray[np.float32]:
        """(scans, voxels), with unit variance."""
        from scipy import ndimage

        weights = taps(_NOISE_FWHM_MM / self.grid.voxel_mm[0])
        noise = np.empty((scans, self.mask.sum()), np.float32)
        for k, row in enumerate(noise):
            volume = rng.standard_normal(self.grid.shape, np.float32)
            for axis in range(3 * (len(weights) > 1)):
                ndimage.correlate1d(volume, weights, axis, volume, "wrap")
            row[:] = volume[self.mask]
            if k:
                row[:] = _AUTOCORRELATION * noise[k - 1] + math.sqrt(1 - _AUTOCORRELATION**2) * row
        return noise

    def scan(
        self, events: pd.DataFrame, heights: pd.DataFrame, rng: np.random.Generator
    ) -> tuple[NDArray[np.int16], Floats]:
        """The images (x, y, z, scans), and the head's motion (scans, 6) in mm and radians."""
        onset, duration = (events[name].to_numpy(np.float64) for name in ("onset", "duration"))
        since = np.arange(0, (onset + duration).max() + 20, TR_S)[:, None] - onset
        responses = (_step_response(since) - _step_response(since - duration)) @ heights.to_numpy()
        steps = rng.normal(size=(len(since), 6)).cumsum(axis=0) / math.sqrt(len(since))
        causes = np.column_stack([responses, np.linspace(-1, 1, len(since)), steps])
        loads = np.vstack([self.blobs, rng.normal(0, 0.4, (7, len(self.level)))])
        percent = causes @ loads + _NOISE_PERCENT * self._noise(len(since), rng)
        images = np.zeros((*self.grid.shape, len(since)), np.int16, order="F")
        images[self.mask] = (self.level * (1 + percent / 100)).round().T
        return images, steps * np.repeat([0.3, 0.004], 3)
