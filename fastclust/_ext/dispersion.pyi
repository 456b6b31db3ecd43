from typing import Any

import numpy as np
from numpy.typing import NDArray

def sum_by_label(
    array: NDArray[Any],
    labels: NDArray[np.int64],
    anchors: NDArray[np.float64],
    shifts: NDArray[np.float64] | None = None,
) -> NDArray[np.float64]: ...
