import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

class Likelihood:
    def __init__(
        self,
        x: _Floats,
        y: NDArray[np.uint8],
        starts: NDArray[np.intp],
        nodes: _Floats,
        log_weights: _Floats,
    ) -> None: ...
    def fit(self, theta: _Floats, weights: NDArray[np.int32]) -> bool: ...
    def at(self, theta: _Floats) -> tuple[float, _Floats, _Floats]: ...
    def refit(
        self, start: _Floats, jackknife: bool, key: int, first: int, out: _Floats
    ) -> None: ...
