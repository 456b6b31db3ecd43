"""Lloyd's algorithm: the one statement of when it stops and what becomes of empty clusters."""

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastclust._ext.assign import Assigner
from fastclust._ext.points import squared_distances
from fastclust._ext.runtime import report
from fastclust._ext.totals import add_sums, means
from fastclust._kmeans.data import Data, Floats


class Outliers(NamedTuple):
    """The rows farthest from their centres, farthest first, and the earlier of equals first."""

    squares: Floats
    rows: Floats
    labels: NDArray[np.int32]
    weights: Floats


class Partition(Protocol):
    """Labelled rows, wherever they are kept."""

    def assign(self, centers: Floats) -> tuple[int, Floats]:
        """Label each row by its nearest centre. Returns how many changed, and the clusters' sums."""

    def outliers(self, centers: Floats, count: int) -> Outliers: ...

    def inertia(self, centers: Floats) -> float: ...


class LocalPartition:
    """Labelled rows in this process."""

    def __init__(self, data: Data, assigner: Assigner) -> None:
        self.data, self.assigner = data, assigner
        self.labels = assigner.totals.labels

    def assign(self, centers: Floats) -> tuple[int, Floats]:
        return self.assigner.assign(centers, True), self.assigner.totals.sums

    def outliers(self, centers: Floats, count: int) -> Outliers:
        data = self.data
        squares = data.expand(squared_distances(data.points, centers, self.labels))
        count = min(count, data.n)
        least = np.partition(squares, -count)[-count]
        rows = np.concatenate([np.flatnonzero(squares > least), np.flatnonzero(squares == least)])
        rows = rows[:count][np.argsort(-squares[rows[:count]], kind="stable")]
        labels = self.labels[rows if data.groups is None else data.groups[rows]]
        weights = np.ones(count) if data.weights is None else data.weights[rows]
        return Outliers(squares[rows], data.take(rows), labels, weights)

    def inertia(self, centers: Floats) -> float:
        return self.data.inertia(centers, self.labels)


def _refill(
    partition: Partition, centers: Floats, sums: Floats, empty: list[int]
) -> tuple[Floats, float]:
    """The next centres and their shift, when some clusters are empty.

    Each takes one of the rows farthest from their centres. Any that is still empty, as when there
    are fewer distinct rows than clusters, sits on the heaviest cluster.
    """
    d = centers.shape[1]
    outliers = partition.outliers(centers, len(empty))
    sums = sums.copy()
    if outliers.squares[0] > 0:
        term = np.zeros_like(sums[:1])
        for target, row, source, weight in zip(empty, *outliers[1:], strict=False):
            term[0, 0, :d], term[0, 0, d] = row, 1
            add_sums(sums[target : target + 1], term, weight)
            add_sums(sums[source : source + 1], term, -weight)
            if sums[source, :, d].sum() < 1e-14 * weight:
                sums[source] = 0
    moved, _, empty = means(sums, centers)
    moved[empty] = moved[sums[:, :, d].sum(axis=1).argmax()]
    return moved, float(((moved - centers) ** 2).sum())


def lloyd(
    partition: Partition, centers: Floats, max_iter: int, tolerance: float, verbose: bool = False
) -> tuple[Floats, float, int]:
    """Iterate until no label changes or the centres' squared shift is within the tolerance.

    Returns the centres, the inertia and the iterations. The partition's labels are for the centres.
    """
    for iteration in range(max_iter):
        changed, sums = partition.assign(centers)
        if verbose:
            print(f"Iteration {iteration}, inertia {partition.inertia(centers)}.")
        before = centers
        centers, shift, empty = means(sums, before)
        if empty:
            centers, shift = _refill(partition, before, sums, empty)
        if not changed or shift <= tolerance:
            if verbose:
                within = f"center shift {shift} within tolerance {tolerance}"
                reason = within if changed else "strict convergence"
                print(f"Converged at iteration {iteration}: {reason}.")
            break
        report("k-means", iteration + 1, max_iter)
    if not np.array_equal(centers, before):
        partition.assign(centers)
    return centers, partition.inertia(centers), iteration + 1
