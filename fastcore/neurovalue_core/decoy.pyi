import numpy as np
from numpy.typing import NDArray

def fit(
    population: NDArray[np.float64],
    second: int,
    best: int,
    lower: NDArray[np.int32],
    ridge: float,
    weights: NDArray[np.float64],
) -> None: ...
def score(
    second: NDArray[np.float64], best: NDArray[np.float64], accuracy: NDArray[np.float64]
) -> None: ...
