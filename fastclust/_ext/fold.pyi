from typing import Any

import numpy as np
from numpy.typing import NDArray

def fold(
    array: NDArray[Any],
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
