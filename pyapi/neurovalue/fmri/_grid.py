"""Where an image's voxels lie."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from neurovalue._results import Floats
from neurovalue.fmri._volume import Mask, Singles

Point = tuple[float, float, float]


@dataclass(frozen=True, eq=False)
class Grid:
    shape: tuple[int, ...]
    affine: Floats
    """(4, 4), from a voxel's indices to mm."""
    code: int = 2
    """NIfTI's code for the kind of space."""

    @property
    def voxel_mm(self) -> Floats:
        return np.asarray(np.linalg.norm(self.affine[:3, :3], axis=0))

    def matches(self, other: "Grid") -> bool:
        return self.shape == other.shape and np.allclose(self.affine, other.affine, 0, 1e-3)

    def __str__(self) -> str:
        steps = (self.voxel_mm * np.where(self.affine.diagonal()[:3] < 0, -1, 1)).round(3)
        size, step = (" × ".join(f"{n:g}" for n in each) for each in (self.shape, steps))
        start = ", ".join(f"{mm:g}" for mm in self.affine[:3, 3].round(3))
        return f"{size} voxels of {step} mm, starting at ({start})"

    def places_mm(self, mask: Mask) -> Floats:
        """(voxels, 3)."""
        return np.asarray(np.argwhere(mask) @ self.affine[:3, :3].T + self.affine[:3, 3])

    def image(self, data: NDArray[Any]) -> Any:
        """A NiBabel image of a volume, or of volumes along a fourth axis."""
        import nibabel

        made = nibabel.Nifti1Image(data, self.affine)
        made.set_sform(self.affine, self.code)
        made.header.set_xyzt_units("mm")
        return made

    def smooth(self, volumes: Singles, fwhm_mm: float) -> Singles:
        """Volumes (x, y, z, n). The filter mirrors at the edges, so it is its own transpose."""
        from nilearn.image import smooth_img

        return np.asarray(smooth_img(self.image(volumes), fwhm_mm).dataobj) if fwhm_mm else volumes
