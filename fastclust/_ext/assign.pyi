import numpy as np
from numpy.typing import NDArray

from fastclust._ext.points import Points
from fastclust._ext.totals import Totals

class Assigner:
    totals: Totals
    def __init__(self, points: Points, k: int) -> None: ...
    def assign(self, centers: NDArray[np.float64], summing: bool) -> int: ...
