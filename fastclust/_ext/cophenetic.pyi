from typing import Any

import numpy as np
from numpy.typing import NDArray

def fill(
    Z: NDArray[np.float64], out: NDArray[np.float64], Y: NDArray[Any] | None
) -> float | None: ...
