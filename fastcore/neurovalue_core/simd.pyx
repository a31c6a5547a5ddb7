"""The level of vector instructions that the Cython kernels use."""

import os

from neurovalue_core.native cimport nv_best_level

NAMES = ("portable", "avx2", "avx512")
AVAILABLE = NAMES[:nv_best_level() + 1]


def level():
    """The best level of this processor, or the lower one that NEUROVALUE_SIMD names."""
    name = os.environ.get("NEUROVALUE_SIMD") or NAMES[2]
    if name not in NAMES:
        raise ValueError(f"NEUROVALUE_SIMD is {name!r}. Set it to one of {', '.join(NAMES)}.")
    return min(NAMES.index(name), len(AVAILABLE) - 1)
