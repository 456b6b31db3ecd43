import numpy as np
from numpy.typing import NDArray

from fastclust._ext.centroid_search import Search
from fastclust._ext.centroids import Centroids

class ScanSearch(Search):
    def __init__(
        self, centroids: Centroids, origin: NDArray[np.float64], scale: float, unit: float, k: int
    ) -> None: ...
    def start_from(self, lists: NDArray[np.int64], bounds: NDArray[np.float64]) -> None: ...
