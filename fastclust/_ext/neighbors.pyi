import numpy as np
from numpy.typing import NDArray

from fastclust._ext.engine import Operand

def nearest(
    x: Operand,
    y: Operand | None,
    distances: NDArray[np.float64],
    indices: NDArray[np.int64],
    x_groups: NDArray[np.int64] | None = None,
    y_groups: NDArray[np.int64] | None = None,
) -> None: ...
def within(
    x: Operand, y: Operand | None, radius: float, most: int
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
