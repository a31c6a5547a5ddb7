import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def rank_sums(first: _Floats, second: _Floats, sizes: NDArray[np.intp]) -> _Floats: ...
