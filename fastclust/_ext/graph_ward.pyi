from typing import Any

import numpy as np
from numpy.typing import NDArray

def ward(
    X: NDArray[Any],
    origin: NDArray[np.float64],
    weights: NDArray[np.float64],
    indptr: NDArray[np.int64],
    indices: NDArray[np.int64],
    hub_degree: int,
    Z: NDArray[np.float64],
) -> bool: ...
