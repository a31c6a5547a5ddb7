import numpy as np
from numpy.typing import NDArray

def fit(
    x: NDArray[np.float64],
    trials: NDArray[np.float64],
    yes: NDArray[np.float64],
    least: float,
    most: float,
    with_deviance: bool = True,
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
    ratios: NDArray[np.float64],
    sizes: NDArray[np.float64],
    curve: NDArray[np.float64],
    least: float,
    most: float,
    key: int,
    first: int,
    fits: NDArray[np.float64],
) -> None: ...
