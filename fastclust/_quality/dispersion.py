"""Scores from the clusters' means and spreads."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastclust._checks import check_finite, is_sparse, require_memory
from fastclust._distance import cdist
from fastclust._ext.dispersion import sum_by_label
from fastclust._metrics import as_dense
from fastclust._quality.inputs import Clustering, as_clustering, as_labels, as_samples

# Means closer than this share of their clusters' spreads differ only by rounding.
_COINCIDENT = 1e-13
_PAIRS_AT_ONCE = 1 << 18


class Spread(NamedTuple):
    """For each cluster: its size, its mean less row 0, and its rows' distances to that mean."""

    sizes: NDArray[np.float64]
    means: NDArray[np.float64]
    squares: NDArray[np.float64]
    distances: NDArray[np.float64]


def _overflow(X: NDArray[Any]) -> ValueError:
    check_finite(X, "X")
    return ValueError("The squared distances between the rows of X overflow. Scale X down.")


@np.errstate(over="ignore", invalid="ignore")
def spread(X: NDArray[Any], clustering: Clustering) -> Spread:
    """Measure the clusters of a checked array, in two passes over it."""
    require_memory(24 * clustering.k * X.shape[1], "the clusters' means")
    anchors = np.ascontiguousarray(X[clustering.first], np.float64)
    shifts = sum_by_label(X, clustering.labels, anchors)
    shifts /= clustering.sizes[:, None]
    squares, distances = sum_by_label(X, clustering.labels, anchors, shifts).T
    anchors -= anchors[0].copy()
    means = np.add(anchors, shifts, out=shifts)
    if not np.isfinite(squares.sum() + 4 * len(X) * np.einsum("kj,kj->k", means, means).max()):
        raise _overflow(X)
    return Spread(clustering.sizes, means, squares, distances)


def _measured(X: Any, labels: ArrayLike) -> Spread:
    if is_sparse(X):
        raise TypeError("X is sparse, but this score needs dense data. Use X.toarray().")
    X = as_dense(as_samples(X))
    return spread(X, as_clustering(as_labels(labels, len(X))))


def calinski_harabasz_score(X: Any, labels: ArrayLike) -> float:
    """The variance between clusters over that within them, as in scikit-learn. Higher is better.

    Parameters
    ----------
    X : array-like or PackedBits, shape (n, d)
    labels : array-like, shape (n,)
        From 2 to n - 1 different values.

    Returns
    -------
    float
        1 if every cluster's rows are identical.

    Examples
    --------
    >>> calinski_harabasz_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    50.0
    """
    sizes, means, squares, _ = _measured(X, labels)
    n, k, inside = sizes.sum(), len(sizes), squares.sum()
    if inside == 0:
        return 1.0
    means -= np.einsum("k,kj->j", sizes / n, means)
    between = (sizes * np.einsum("kj,kj->k", means, means)).sum()
    return float(between / inside * (n - k) / (k - 1))


def davies_bouldin_score(X: Any, labels: ArrayLike) -> float:
    """How much each cluster overlaps its worst neighbour, as in scikit-learn. Lower is better.

    It is the mean over clusters of the largest (s + t) / g, where s and t are the mean distances
    of two clusters' rows to their means and g the gap between the means. Pairs of clusters with
    no gap are left out.

    Parameters
    ----------
    X, labels
        As for `calinski_harabasz_score`.

    Returns
    -------
    float

    Examples
    --------
    >>> davies_bouldin_score([[0], [2], [10], [12]], [0, 0, 1, 1])
    0.2
    """
    sizes, means, _, distances = _measured(X, labels)
    radii, k = distances / sizes, len(sizes)
    worst = np.zeros(k)
    step = max(_PAIRS_AT_ONCE // k, 32)
    for first in range(0, k, step):
        rows = slice(first, first + step)
        gaps, reach = cdist(means[rows], means[first:]), radii[rows, None] + radii[first:]
        gaps[gaps <= _COINCIDENT * reach] = np.inf
        reach /= gaps
        np.maximum(worst[rows], reach.max(axis=1), out=worst[rows])
        np.maximum(worst[first:], reach.max(axis=0), out=worst[first:])
    return float(worst.mean())
