"""Hypothesis strategies for k-means, and Lloyd's algorithm as the textbook has it."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

SIZES = [1, 2, 3, 7, 31, 32, 33, 65, 200, 513]
WIDTHS = [1, 2, 3, 7, 8, 9, 17, 64, 65, 130]
CLUSTERS = [1, 2, 3, 5, 8, 17, 33, 70]


def examples(count):
    """That many examples in the quick profile, and more in a thorough one."""
    return settings(
        max_examples=count * settings().max_examples // settings.get_profile("quick").max_examples
    )


def _grid(rng, n, d):
    """Integers, with ties and duplicates, whose sums are exact in any order."""
    levels = rng.choice([2, 3, 16, 256, 4096])
    X = rng.integers(levels, size=(n, d))
    if rng.random() < 0.5:
        # Few directions keep the centres moving for many iterations, so that bounds are used.
        X = X[:, np.arange(d) % 2]
    X = X[rng.integers(n // 3 + 1, size=n)] if rng.random() < 0.3 else X
    if rng.random() < 0.3:
        types = [np.bool_] * int(levels == 2) + [np.uint8] * int(levels <= 256)
        return X.astype(rng.choice([*types, np.int16, np.float32]))
    if rng.random() < 0.2:
        X[rng.integers(n, size=2)] *= 2**24
    X += rng.choice([0, 0, -(levels // 2), 2**20, 2**36])
    return X * 2.0 ** rng.choice([0, 0, -20, -140, -400, 70, 140, 400])


def _cloud(rng, n, d):
    """Real numbers of any scale and offset."""
    rank = rng.choice([1, 2, d])
    X = rng.normal(size=(n, rank)) @ rng.normal(size=(rank, d))
    X += rng.choice([0, 3, 1e4]) * rng.normal(size=(3, d))[rng.integers(3, size=n)]
    if rng.random() < 0.3:
        X[rng.integers(n, size=2)] *= rng.choice([1e3, 1e9, 1e20])
    X += rng.choice([0, 0, 1e4, 1e9])
    if rng.random() < 0.3:
        return X.astype(np.float32)
    return X * rng.choice([1, 1, 1e-9, 1e-42, 1e-150, 1e-162, 1e18, 1e38, 1e110])


@st.composite
def problems(draw, exact=True):
    """X, weights and KMeans's arguments. With `exact`, float64 holds every sum."""
    n, d = draw(st.sampled_from(SIZES[::-1])), draw(st.sampled_from(WIDTHS))
    k = min(n, draw(st.sampled_from(CLUSTERS)))
    rng = np.random.default_rng([draw(st.integers(0, 2**32)), n, d, k])
    X = (_grid if exact else _cloud)(rng, n, d)
    weights = None
    if rng.random() < 0.4:
        weights = rng.integers(4, size=n) * (1.0 if exact else 10 ** rng.uniform(-6, 6, n))
        weights[rng.integers(n)] = 1
    # Repeated and distant centres leave clusters empty.
    init = X[rng.choice(n, k, replace=rng.random() < 0.3)].astype(np.float64)
    if rng.random() < 0.3:
        init[rng.integers(k, size=3)] *= rng.choice([-1, 2, 2.0**30, 2.0**70])
    X = np.asfortranarray(X) if rng.random() < 0.2 else X
    stopping = {"max_iter": int(rng.choice([1, 2, 25, 25])), "tol": rng.choice([0, 0, 1e-4, 1e-2])}
    return X, weights, {"n_clusters": k, "init": init, **stopping}


def squares(X, centers):
    """Squared distances, each added up in feature order."""
    total = np.zeros((len(X), len(centers)))
    with np.errstate(over="ignore"):
        for column, values in zip(X.T, centers.T, strict=True):
            total += (column[:, None] - values) ** 2
    return total


class NearTie(Exception):
    """Rounding decides which row an empty cluster takes."""


def _refill(X, weights, labels, distances, k):
    """Give the farthest rows to the empty clusters."""
    empty = np.flatnonzero(np.bincount(labels, weights, k) == 0)
    rows = [row for row in np.argsort(-distances, kind="stable") if weights[row]]
    if distances[rows[0]] == 0:
        return
    for target, row in zip(empty, rows, strict=False):
        rivals = np.isclose(distances, distances[row], rtol=1e-13, atol=0)
        rounded = X.shape[1] > 2 and distances[row] > 0
        if rounded and (X[rivals] != X[row]).any():
            raise NearTie
        labels[row] = target


def naive_lloyd(X, weights, n_clusters, init, max_iter, tol):
    """The centres, labels, inertia and iterations."""
    X, centers, before = X.astype(np.float64), init, None
    weights = np.ones(len(X)) if weights is None else weights
    for n_iter in range(1, max_iter + 1):  # noqa: B007
        table = squares(X, centers)
        labels, members = table.argmin(axis=1), table.argmin(axis=1)
        _refill(X, weights, members, table.min(axis=1), n_clusters)
        shares = (members == np.arange(n_clusters)[:, None]) * weights
        totals = shares.sum(axis=1)
        source = np.where(totals > 0, np.arange(n_clusters), totals.argmax())
        moved = shares[source] @ X / totals[source, None]
        with np.errstate(over="ignore"):
            shift, centers = ((moved - centers) ** 2).sum(), moved
        if np.array_equal(labels, before) or shift <= tol * X.var(axis=0).mean():
            break
        before = labels
    table = squares(X, centers)
    return centers, table.argmin(axis=1), table.min(axis=1) @ weights, n_iter
