import numpy as np
from numpy.typing import NDArray

def draw(
    look_start: NDArray[np.int32],
    by_look: NDArray[np.int32],
    cell_start: NDArray[np.intp],
    key: int,
    out: NDArray[np.intp],
) -> None: ...
def draw_whole(
    by_cell: NDArray[np.intp],
    cell_start: NDArray[np.intp],
    bits: np.random.BitGenerator,
    out: NDArray[np.intp],
) -> None: ...
