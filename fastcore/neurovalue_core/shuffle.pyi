import numpy as np
from numpy.typing import NDArray

def shuffle_rows(
    neuron_start: NDArray[np.int64],
    group_start: NDArray[np.int64],
    group_looks: NDArray[np.int64],
    look: NDArray[np.uint32],
    key: int,
    replicate: int,
    out: NDArray[np.uint32],
) -> None: ...
