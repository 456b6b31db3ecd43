"""Nearest neighbours and close pairs, without a distance matrix."""

import math
import sys
from numbers import Real
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastclust import _tuning
from fastclust._bits import as_rows
from fastclust._checks import allocate, as_count
from fastclust._ext import neighbors
from fastclust._ext.engine import RECIPES
from fastclust._ext.kdtree import KDTree
from fastclust._metrics import SKLEARN_ALIASES, Space, check_same_width, kernel_name, spaces
from fastclust._system import free_memory

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Neighbors = tuple[NDArray[np.float64], NDArray[np.int64]]

_BYTES_PER_PAIR = 128  # at the peak, on the way from the kernel's lists to a symmetric CSR array


def _spaces(X: Any, Y: Any, metric: str) -> tuple[Space, Space | None]:
    name = kernel_name(SKLEARN_ALIASES.get(metric, metric) if isinstance(metric, str) else metric)
    if name is None:
        names = ", ".join(sorted({name for form in RECIPES.values() for name in form}))
        raise ValueError(f"metric must be one of {names}, but it is {metric!r}.")
    rows = [as_rows(X, "X")] + ([] if Y is None else [as_rows(Y, "Y")])
    check_same_width(rows[0], rows[-1], "X and Y")
    found = spaces(name, *rows)
    if found is None:
        raise ValueError(f"metric {name!r} needs values of 0 or 1. Pass X != 0.")
    return found[0], None if Y is None else found[1]


def empty_lists(n: int, k: int) -> Neighbors:
    shape, what, advice = (n, k), "the neighbours", "Use a smaller k."
    return allocate(shape, np.float64, what, advice), allocate(shape, np.int64, what, advice)


def check_enough_neighbors(n: int, candidates: int, k: int) -> None:
    if k > candidates and n:
        raise ValueError(f"k is {k}, but there are only {candidates} rows to choose from.")


def _suits_tree(x: Space, y: Space) -> bool:
    """Building a tree costs about as much as a few hundred passes over its rows."""
    return (
        x.form == "numbers"
        and x.metric in ("euclidean", "sqeuclidean")
        and len(x.array) >= _tuning.MATRIX_ROWS
        and _tuning.suits_tree(len(y.array) // 4, y.width)
        and bool(np.isfinite(x.array).all() and np.isfinite(y.array).all())
    )


def nearest(X: Any, Y: Any = None, *, k: int = 1, metric: str = "euclidean") -> Neighbors:
    """The k nearest rows of Y to each row of X, exactly, in memory proportional to the answer.

    Parameters
    ----------
    X, Y : array-like, sparse matrix or PackedBits
        Without Y, the neighbours are the other rows of X.
    k : int
    metric : str
        Any metric for which `pdist` has a kernel.

    Returns
    -------
    distances : ndarray of float64, shape (len(X), k)
        Nearest first. Ties go to the lower index, and NaN comes last.
    indices : ndarray of int64, shape (len(X), k)

    Examples
    --------
    >>> distances, indices = nearest([[0], [1], [5]], k=1)
    >>> indices.ravel().tolist()
    [1, 0, 1]
    """
    x, y = _spaces(X, Y, metric)
    n = len(x.array)
    check_enough_neighbors(n, n - 1 if y is None else len(y.array), as_count(k, "k"))
    found = empty_lists(n, k)
    if _suits_tree(x, y or x):
        queries = None if y is None else np.ascontiguousarray(x.array, np.float64)
        KDTree((y or x).array).nearest(queries, *found, x.metric == "euclidean", True)
    elif n:
        neighbors.nearest(x.operand(), None if y is None else y.operand(), *found)
    return found


def within(X: Any, Y: Any = None, *, radius: float, metric: str = "euclidean") -> "csr_array":
    """All pairs of rows at distance at most `radius`, in memory proportional to the answer.

    Parameters
    ----------
    X, Y : array-like, sparse matrix or PackedBits
        Without Y, the result is symmetric and has no diagonal.
    radius : float
    metric : str
        Any metric for which `pdist` has a kernel.

    Returns
    -------
    scipy.sparse.csr_array, shape (len(X), len(Y))
        The distances. Zeros are stored too, as ``DBSCAN(metric="precomputed")`` needs.
    """
    from scipy.sparse import csr_array

    if not isinstance(radius, Real) or math.isnan(radius):
        raise ValueError(f"radius must be a number, but it is {radius!r}.")
    x, y = _spaces(X, Y, metric)
    shape = len(x.array), len((y or x).array)
    room = sys.maxsize if math.prod(shape) < 1 << 20 else min(free_memory(), sys.maxsize)
    rows, columns, distances = neighbors.within(
        x.operand(), None if y is None else y.operand(), radius, int(room // _BYTES_PER_PAIR)
    )
    index = np.int32 if max(shape) < 2**31 else np.int64
    rows, columns = rows.astype(index), columns.astype(index)
    if y is None:
        rows, columns = np.concatenate([columns, rows]), np.concatenate([rows, columns])
        distances = np.tile(distances, 2)
    return csr_array((distances, (rows, columns)), shape=shape)
