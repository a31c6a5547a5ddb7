import numpy as np
from numpy.typing import NDArray

def tabulate(
    x: NDArray[np.float64],
    x_edges: NDArray[np.float64],
    y: NDArray[np.float64],
    y_edges: NDArray[np.float64],
    table: NDArray[np.int64],
) -> None: ...
def bits(table: NDArray[np.int64], xlogx: NDArray[np.float64]) -> float: ...
def fill(
    table: NDArray[np.int64],
    log_factorial: NDArray[np.float64],
    xlogx: NDArray[np.float64],
    key: int,
    first: int,
    lane: int,
    out: NDArray[np.float64],
) -> None: ...
