from typing import Any

import numpy as np
from numpy.typing import NDArray

class KDTree:
    points: NDArray[np.float64]
    order: NDArray[np.int64]
    def __init__(self, X: NDArray[Any]) -> None: ...
    def nearest(
        self,
        points: NDArray[np.float64] | None,
        distances: NDArray[np.float64],
        indices: NDArray[np.int64],
        root: bool,
        by_row: bool,
    ) -> None: ...
