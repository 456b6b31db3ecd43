import numpy as np
from numpy.typing import NDArray

from fastclust._ext.assign import Assigner
from fastclust._ext.points import Points

class Screened(Assigner):
    def __init__(
        self, points: Points, k: int, origin: NDArray[np.float64], scale: float
    ) -> None: ...

class OneBound(Screened): ...

class GroupBounds(Screened):
    def __init__(
        self, points: Points, k: int, origin: NDArray[np.float64], scale: float, size: int
    ) -> None: ...
