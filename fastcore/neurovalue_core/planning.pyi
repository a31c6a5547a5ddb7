import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def bends_reached(
    noise: _Floats, beside: _Floats, straight: _Floats, observed: _Floats, enough: int
) -> NDArray[np.intc]: ...
def rank_sums(first: _Floats, second: _Floats, sizes: NDArray[np.intp]) -> _Floats: ...
