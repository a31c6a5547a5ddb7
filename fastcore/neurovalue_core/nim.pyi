import numpy as np
from numpy.typing import NDArray

def solve(piles: NDArray[np.int64], after: NDArray[np.int64], wins: NDArray[np.uint8]) -> None: ...
def policy(accuracy: float, computer: bool) -> NDArray[np.float64]: ...
def wins_by_length(policies: NDArray[np.float64]) -> NDArray[np.float64]: ...
def play(
    policies: NDArray[np.float64],
    starts: NDArray[np.int64],
    movers: NDArray[np.int64],
    pay: NDArray[np.int8],
    key: int,
    first: int,
    out: NDArray[np.int8],
) -> None: ...
