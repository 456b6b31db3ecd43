import numpy as np
from numpy.typing import NDArray

from fastclust._ext.points import Points

MOST_CANDIDATES: int

class Seeder:
    def __init__(
        self,
        points: Points,
        k: int,
        groups: NDArray[np.int64] | None,
        weights: NDArray[np.float64] | None,
    ) -> None: ...
    def start(self, center: NDArray[np.float64]) -> float: ...
    def try_candidates(
        self, candidates: NDArray[np.float64], chosen: NDArray[np.float64]
    ) -> NDArray[np.float64]: ...
    def adopt(self, winner: int) -> float: ...
    def draw(self, levels: NDArray[np.float64]) -> NDArray[np.int64]: ...
