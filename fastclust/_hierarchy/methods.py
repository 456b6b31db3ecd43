"""The linkage methods of SciPy and R, and what every algorithm for them hands back."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastclust._ext.matrix_linkage import by_heap, by_partners, chain, prim


class Method(NamedTuple):
    rule: str
    """How distances are updated: a key of the kernel's RULES."""
    on_matrix: Callable[[Any], Any]
    """The algorithm that breaks ties as the reference does."""
    without_matrix: str | None = None
    """The SciPy method that gives the same tree from the rows alone."""
    squared: bool = False
    """Whether the rule works on squared distances."""
    as_grown: bool = False
    """Whether children are in the order that Prim's algorithm reaches them, not by number."""


SCIPY_METHODS = {
    "single": Method("single", prim, "single"),
    "complete": Method("complete", chain),
    "average": Method("average", chain),
    "weighted": Method("weighted", chain),
    "ward": Method("ward", chain, "ward"),
    "centroid": Method("centroid", by_heap, "centroid"),
    "median": Method("median", by_heap, "median"),
}
SKLEARN_SINGLE = SCIPY_METHODS["single"]._replace(as_grown=True)
R_METHODS = {
    "ward.D": Method("r_ward", by_partners),
    "ward.D2": Method("r_ward", by_partners, "ward", squared=True),
    "single": Method("single", by_partners, "single"),
    "complete": Method("complete", by_partners),
    "average": Method("average", by_partners),
    "mcquitty": Method("weighted", by_partners),
    "median": Method("r_median", by_partners),
    "centroid": Method("r_centroid", by_partners),
}


def stable_sort(values: NDArray[np.float64]) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """The order that sorts the values and keeps equal ones as they are, and the sorted values."""
    order = values.argsort(kind="stable" if len(values) < 1000 else None)
    ranked = values[order]
    # The unstable sort is several times faster, even with a second one to put its ties in order.
    if len(values) >= 1000 and (equal := ranked[1:] == ranked[:-1]).any():
        tied = np.flatnonzero(np.append(equal, False) | np.append(False, equal))
        runs = np.append(True, ~equal)[tied].cumsum() * len(values)
        order[tied] = np.sort(runs + order[tied]) - runs
    return order, ranked


class Tree(NamedTuple):
    """Merges in order, each named by one row from either side."""

    pairs: NDArray[np.int64]
    heights: NDArray[np.float64]

    def sorted(self) -> "Tree":
        """By height, equal heights keeping their order."""
        order, heights = stable_sort(self.heights)
        return Tree(self.pairs.take(order, axis=0), heights)
