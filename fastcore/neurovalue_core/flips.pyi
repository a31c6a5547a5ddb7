import numpy as np
from numpy.typing import NDArray

BATCH: int
PANEL: np.dtype[np.void]

def orthonormalise(vectors: NDArray[np.float64], first: int) -> None: ...
def sum_by_unit(
    contrasts: NDArray[np.float64],
    columns: NDArray[np.float64],
    unit: NDArray[np.intp],
    out: NDArray[np.float64],
) -> None: ...
def score(
    panels: NDArray[np.void],
    sums: NDArray[np.float32],
    spreads: NDArray[np.float32],
    null_spreads: NDArray[np.float32],
    key: int,
    batch: int,
    scores: NDArray[np.float32],
    variances: NDArray[np.float32],
) -> None: ...
