import numpy as np
from numpy.typing import NDArray

def draw(
    look_start: NDArray[np.intp],
    by_look: NDArray[np.intp],
    cell_start: NDArray[np.intp],
    key: int,
    out: NDArray[np.intp],
) -> None: ...
