"""Replays any tree on the full matrix, to check it without assuming how its ties fall."""

import numpy as np
from scipy.cluster.hierarchy import is_valid_linkage
from scipy.spatial.distance import squareform


def _ward(x, y, between, a, b, c):
    return ((a + c) * x + (b + c) * y - c * between) / (a + b + c)


def _centroid(x, y, between, a, b, c):
    return (a * x + b * y - a * b * between / (a + b)) / (a + b)


def _median(x, y, between, a, b, c):
    return (x + y) / 2 - between / 4


def _mean(x, y, between, a, b, c):
    return (x + y) / 2


# Lance and Williams' updates, each with the power of the distances that it works on.
_SHARED = {
    "single": (1, lambda x, y, *_: np.minimum(x, y)),
    "complete": (1, lambda x, y, *_: np.maximum(x, y)),
    "average": (1, lambda x, y, _, a, b, c: (a * x + b * y) / (a + b)),
}
SCIPY = _SHARED | {
    "weighted": (1, _mean),
    "ward": (2, _ward),
    "centroid": (2, _centroid),
    "median": (2, _median),
}
R = _SHARED | {
    "mcquitty": (1, _mean),
    "ward.D": (1, _ward),
    "ward.D2": (2, _ward),
    "centroid": (1, _centroid),
    "median": (1, _median),
}


def check_tree(Z, distances, rule, weights=None, graph=None):
    """Assert that each merge joins a closest pair of clusters, at the distance between them.

    With `graph`, a boolean matrix, only its edges have a length, and a cluster that neighbours
    just one of two merged clusters keeps its distance.
    """
    power, update = rule
    D = squareform(np.asarray(distances, float)) ** power
    n = len(D)
    assert Z.shape == (n - 1, 4) and is_valid_linkage(Z)
    assert (Z[:, 0] < Z[:, 1]).all()
    weights = np.ones(n) if weights is None else np.array(weights, float)
    if update is _ward:
        D *= 2 * np.outer(weights, weights) / np.add.outer(weights, weights)
    noise = 1e-13 * D.max()
    if graph is not None:
        D[~graph] = np.inf
    np.fill_diagonal(D, np.inf)
    slots, counts = {leaf: leaf for leaf in range(n)}, np.ones(n)
    for step, (left, right, height, count) in enumerate(Z):
        a, b = slots.pop(left), slots.pop(right)
        slack = noise + 1e-9 * abs(D.min())
        assert D[a, b] <= D.min() + slack, f"merge {step} is not of a closest pair"
        assert abs(height**power - D[a, b]) <= slack, f"merge {step} is at the wrong height"
        assert count == counts[a] + counts[b], f"merge {step} has the wrong size"
        joined = update(D[a], D[b], D[a, b], weights[a], weights[b], weights)
        D[a] = D[:, a] = np.where(np.isinf(D[a] + D[b]), np.minimum(D[a], D[b]), joined)
        D[b] = D[:, b] = D[a, a] = np.inf
        slots[n + step], counts[a] = a, count
        weights[a] += weights[b]


def assert_same_tree(Z, expected):
    assert Z.dtype == np.float64
    np.testing.assert_array_equal(Z[:, [0, 1, 3]], expected[:, [0, 1, 3]])
    np.testing.assert_allclose(Z[:, 2], expected[:, 2], rtol=1e-9, atol=0)
