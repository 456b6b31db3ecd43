from typing import Any

import numpy as np
from numpy.typing import NDArray

class Centroids:
    def __init__(
        self,
        X: NDArray[Any],
        index: NDArray[np.int64] | None,
        weights: NDArray[np.float64] | None,
        method: str,
    ) -> None: ...
