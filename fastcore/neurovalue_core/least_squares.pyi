import numpy as np
from numpy.typing import NDArray

def fit(
    x: NDArray[np.float64], y: NDArray[np.float64], ridge: float, weights: NDArray[np.float64]
) -> float: ...
