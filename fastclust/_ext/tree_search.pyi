import numpy as np
from numpy.typing import NDArray

from fastclust._ext.centroid_search import Search
from fastclust._ext.centroids import Centroids
from fastclust._ext.kdtree import KDTree

class TreeSearch(Search):
    def __init__(self, centroids: Centroids, origin: NDArray[np.float64], tree: KDTree) -> None: ...
