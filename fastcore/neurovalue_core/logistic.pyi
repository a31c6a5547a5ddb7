import numpy as np
from numpy.typing import NDArray

def tiled(rows: NDArray[np.float64]) -> NDArray[np.float64]: ...
def fit(
    design: NDArray[np.float64], rows: int, penalty: NDArray[np.float64]
) -> NDArray[np.float64] | None: ...
def refit(
    design: NDArray[np.float64],
    rows: int,
    penalty: NDArray[np.float64],
    start: NDArray[np.float64],
    inverse: NDArray[np.float64] | None,
    near: NDArray[np.float32],
    key: int,
    first: int,
    out: NDArray[np.float64],
) -> None: ...
