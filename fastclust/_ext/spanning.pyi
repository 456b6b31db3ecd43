import numpy as np
from numpy.typing import NDArray

from fastclust._ext.kdtree import KDTree
from fastclust._ext.merges import Merges

class Forest:
    merges: Merges
    components: NDArray[np.int64]
    n_components: int
    def __init__(self, distances: NDArray[np.float64], indices: NDArray[np.int64]) -> None: ...
    def unsettled(self) -> NDArray[np.int64]: ...
    def refill(
        self, rows: NDArray[np.int64], distances: NDArray[np.float64], indices: NDArray[np.int64]
    ) -> None: ...
    def refill_from(self, tree: KDTree, rows: NDArray[np.int64]) -> None: ...
    def join(self) -> None: ...
