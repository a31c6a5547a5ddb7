import numpy as np
from numpy.typing import NDArray

def fit(
    x: NDArray[np.float64],
    trials: NDArray[np.float64],
    yes: NDArray[np.float64],
    least: float,
    most: float,
) -> NDArray[np.float64]: ...
def limits(
    x: NDArray[np.float64],
    trials: NDArray[np.float64],
    yes: NDArray[np.float64],
    least: float,
    most: float,
    drop: float,
) -> tuple[float, float, float, float]: ...
def refit(
    x: NDArray[np.float64],
    trials: NDArray[np.float64],
    start: NDArray[np.float64],
    least: float,
    most: float,
    key: int,
    first: int,
    out: NDArray[np.float64],
) -> None: ...
