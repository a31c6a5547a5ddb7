from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

MOST_RADIUS: int

def normals(
    n: int, key: int, replicate: int, level: int, planes: int = 1
) -> NDArray[np.float32]: ...
def noise(
    mask: NDArray[np.bool_],
    taps: Sequence[NDArray[np.float32]],
    cut: float,
    two_sided: bool,
    key: int,
    first: int,
    lane: int,
    level: int,
    out: NDArray[np.int32],
) -> None: ...
def signs(people: int, key: int, first: int, n: int) -> NDArray[np.int8]: ...
def largest(
    maps: NDArray[np.float32],
    cut: float,
    two_sided: bool,
    places: NDArray[np.int32],
    shape: Sequence[int],
    level: int,
    out: NDArray[np.int32],
) -> None: ...
