import numpy as np
from numpy.typing import NDArray

from fastclust._ext.centroid_search import Search
from fastclust._ext.centroids import Centroids
from fastclust._ext.merges import Merges

def ward_on_line(centroids: Centroids, strict: bool) -> Merges | None: ...
def ward_in_rounds(
    search: Search,
    strict: bool,
    partners: NDArray[np.int64] | None = None,
    costs: NDArray[np.float64] | None = None,
) -> Merges | None: ...
def closest_first(search: Search, strict: bool) -> Merges | None: ...
