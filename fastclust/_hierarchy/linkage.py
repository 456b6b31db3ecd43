"""Hierarchical clustering: checks the input and chooses between the matrix and doing without."""

import math
import warnings
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastclust import _tuning
from fastclust._bits import PackedBits, as_rows
from fastclust._checks import as_numbers, as_weights, is_sparse, require_memory
from fastclust._distance import Metric, condensed, pdist
from fastclust._ext import pairwise
from fastclust._ext.cluster_matrix import ClusterMatrix, NotFiniteError
from fastclust._ext.engine import Operand
from fastclust._ext.fold import fold
from fastclust._ext.matrix_linkage import chain, prim
from fastclust._ext.merges import to_linkage
from fastclust._ext.point_matrix import PointMatrix
from fastclust._ext.runtime import with_team
from fastclust._hierarchy import matrix_free
from fastclust._hierarchy.matrix_free import Weights
from fastclust._hierarchy.methods import R_METHODS, SCIPY_METHODS, SKLEARN_SINGLE, Method, Tree
from fastclust._metrics import Space, as_dense, kernel_name, spaces

_ADVICE = (
    "Ward, centroid and median linkage of Euclidean rows, and single linkage, need no matrix: "
    "pass linkage the rows, with algorithm='auto'."
)
_FINITE = "The condensed distance matrix must contain only finite values"
_BYTES_PER_PAIR = 12  # the matrix, and typically half as much again for merged clusters


def _on_matrix(
    y: NDArray[np.float64], n: int, method: Method, weights: Weights, rows: Any = None
) -> Tree:
    try:
        matrix = ClusterMatrix(y, n, method.rule, method.squared, weights)
        merges = with_team(
            len(y) if n >= _tuning.SHARED_MATRIX_ROWS else 0, method.on_matrix, matrix
        )
    except NotFiniteError as error:
        i, j, value = error.args
        i, j = (i, j) if rows is None else (rows[i], rows[j])
        cause = "NaN" if math.isnan(value) else "infinite (an overflow, or infinite input)"
        raise ValueError(f"{_FINITE}, but from row {i} to row {j} it is {cause}.") from None
    tree = Tree(merges.pairs, np.sqrt(merges.heights) if method.squared else merges.heights)
    return tree.sorted() if method.on_matrix in (chain, prim) else tree


def _require_matrix(n: int) -> None:
    pairs = n * (n - 1) // 2
    what = f"the distance matrix of {n:,} rows ({8e-9 * pairs:,.1f} GB) and its merged rows"
    require_memory(_BYTES_PER_PAIR * pairs, what, _ADVICE)


def _check_rows(space: Space, total_weight: float) -> float:
    """Refuse rows that would give a distance that is not finite. Returns the values' span."""
    X, span = space.array, 1.0
    if space.form != "bits" and space.metric != "hamming" and X.size:
        span = float(X.max()) - float(X.min())
        if not math.isfinite(span) and not np.isfinite(X).all():
            row = np.isfinite(X).all(axis=1).argmin()
            raise ValueError(f"{_FINITE}, but row {row} holds NaN or infinity.")
        reach = span if space.metric == "cityblock" else span * span * total_weight
        if not math.isfinite(reach * space.width):
            raise ValueError(f"{_FINITE}, but these values overflow float64. Scale them down.")
    if space.metric in ("cosine", "correlation", "dice", "sokalsneath") or space.width == 0:
        # Under these an empty row is NaN from any row, or at least from another empty one.
        alone = space.metric in ("cosine", "correlation")
        norms = space.operand().norms() if space.width else np.zeros(len(X))
        bad = np.flatnonzero(~(np.isfinite(norms) & (norms > 0)))[:2]
        if len(bad) >= 2 - alone:
            pair = np.array([bad[0], bad[-1]], np.int64)
            distance = np.empty(1)
            pairwise.fill(space.operand(pair), None, distance)
            if np.isnan(distance[0]):
                cause = "constant" if space.metric == "correlation" else "all zeros"
                cause = cause if norms[bad[0]] == 0 else "so large that it overflows"
                raise ValueError(f"{_FINITE}, but row {bad[0]} is {cause} under {space.metric}.")
    return span


def _without_matrix(
    space: Space, rows: NDArray[np.int64], weights: Weights, name: str, span: float, strict: bool
) -> Tree | None:
    if name == "single":
        return matrix_free.single(space, rows, strict)
    if space.form == "bits":
        bits = PackedBits(space.array.view(np.uint32), space.width)
        space = space._replace(array=bits.unpack().view(np.uint8), form="bytes")
    return matrix_free.by_centroids(space, rows, weights, name, span, strict)


def _is_quicker_without_matrix(space: Space) -> bool:
    """While ties must be exact. Integers tie so often that the attempt would be wasted."""
    n = len(space.array)
    if n < _tuning.MATRIX_ROWS or space.form != "numbers" or space.metric == "hamming":
        return False
    return matrix_free.has_tree(space, n) or space.width <= _tuning.SCAN_COLUMNS


def _prim_points(space: Space, rows: NDArray[np.int64] | None) -> Operand | None:
    """The rows for a `PointMatrix`, if that suits them. They must have been checked."""
    if len(space.array) < _tuning.MATRIX_ROWS or not 0 < space.width <= _tuning.PRIM_COLUMNS:
        return None
    if space.form == "bits" or space.metric in ("cosine", "correlation"):
        return None
    return space._replace(form="numbers").operand(rows)


def _from_space(space: Space, method: Method, weights: Weights, auto: bool) -> NDArray[np.float64]:
    n = len(space.array)
    name = method.without_matrix if auto and space.width else None
    if name != "single" and space.metric != "euclidean":
        name = None
    strict = n <= _tuning.EXACT_TIES_ROWS
    if strict and name is not None and not _is_quicker_without_matrix(space):
        name = None
    if n >= _tuning.MATRIX_ROWS or not strict:
        span = _check_rows(space, n if weights is None else max(weights.sum(), 1))

    rows, groups = None, None
    if auto and not strict and space.can_fold:
        rows, groups, counts = fold(space.array)
        if len(rows) == 1:
            return to_linkage(np.empty((0, 2), np.int64), np.empty(0), groups)
        if len(rows) < n:
            weights = counts if weights is None else np.asarray(np.bincount(groups, weights), float)
    elif name is not None:
        rows = np.arange(n, dtype=np.int64)
        if strict and len(fold(space.array)[0]) < n:
            name = None

    tree = None
    if name is not None and rows is not None:
        job = space, rows, weights, name, span, strict
        tree = with_team(0 if space.width == 1 else 500 * len(rows), _without_matrix, *job)
    if tree is None and auto and method.on_matrix is prim and (points := _prim_points(space, rows)):
        merges = prim(PointMatrix(points))
        tree = Tree(merges.pairs, merges.heights).sorted()
    if tree is None:
        m = n if rows is None else len(rows)
        _require_matrix(m)
        try:
            tree = _on_matrix(condensed(space, rows, _ADVICE), m, method, weights, rows)
        except ValueError:
            _check_rows(space, 1)  # Small inputs have skipped it, and it can name the row at fault.
            raise
    return to_linkage(*tree, groups, method.as_grown)


def _from_condensed(y: NDArray[Any], method: Method, sample_weight: Any) -> NDArray[np.float64]:
    n = (1 + math.isqrt(1 + 8 * len(y))) // 2
    if n * (n - 1) // 2 != len(y) or n < 2:
        raise ValueError(
            f"A condensed distance matrix y has n * (n - 1) / 2 entries for some n >= 2, but this "
            f"has {len(y)}. To cluster single values, pass y.reshape(-1, 1)."
        )
    weights = as_weights(sample_weight, n, zeros=False)
    if y.dtype != np.float64 or not y.flags.c_contiguous:
        require_memory(8 * len(y), "y as contiguous float64", _ADVICE)
        y = y.astype(np.float64, order="C")
    return to_linkage(*_on_matrix(y, n, method, weights), None, method.as_grown)


def _warn_if_square_distances(X: Any) -> None:
    if not isinstance(X, np.ndarray) or X.shape[0] != X.shape[1] or abs(float(X[0, 0])) > 1e-8:
        return
    if np.allclose(X.diagonal(), 0) and X.min() >= 0 and np.allclose(X, X.T):
        from scipy.cluster.hierarchy import ClusterWarning

        message = (
            "y looks suspiciously like an uncondensed distance matrix, but is taken as rows of "
            "observations. Pass scipy.spatial.distance.squareform(y) if it holds distances."
        )
        warnings.warn(message, ClusterWarning, stacklevel=4)


def _as_input(y: Any) -> Any:
    y = as_rows(y, "y") if isinstance(y, PackedBits) or is_sparse(y) else as_numbers(y, "y")
    if y.ndim not in (1, 2):
        raise ValueError(f"`y` must be 1 or 2 dimensional, but its shape is {y.shape}.")
    return y


def _build(
    y: Any, method: Method, metric: Metric, sample_weight: Any, auto: bool
) -> NDArray[np.float64]:
    if y.ndim == 1:
        return _from_condensed(y, method, sample_weight)
    n = y.shape[0]
    if n < 2:
        raise ValueError(f"y must have at least 2 rows, but it has {n}.")
    _warn_if_square_distances(y)
    found = spaces(metric, y)
    if found is None:
        _require_matrix(n)
        distances = pdist(as_dense(y).astype(np.float64, copy=False), metric)
        return _from_condensed(distances, method, sample_weight)
    return _from_space(found[0], method, as_weights(sample_weight, n, zeros=False), auto)


def _method(name: Any, methods: dict[str, Method]) -> Method:
    if not isinstance(name, str) or name not in methods:
        other = "hclust" if methods is SCIPY_METHODS else "linkage"
        hint = f" fastclust.{other} has it." if str(name) in SCIPY_METHODS | R_METHODS else ""
        raise ValueError(f"Invalid method: {name}. Choose from {', '.join(methods)}.{hint}")
    return methods[name]


def linkage(
    y: Any,
    method: str = "single",
    metric: Metric = "euclidean",
    optimal_ordering: bool = False,
    *,
    sample_weight: ArrayLike | None = None,
    algorithm: Literal["auto", "matrix"] = "auto",
) -> NDArray[np.float64]:
    """Hierarchical clustering, as ``scipy.cluster.hierarchy.linkage``.

    Parameters
    ----------
    y : array-like, sparse matrix or PackedBits
        Rows of observations, or a condensed distance matrix.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}
    metric : str or callable
        For rows: any metric of `pdist`. Ward, centroid and median need "euclidean".
    optimal_ordering : bool
        Reorder the tree with SciPy's ``optimal_leaf_ordering``, which needs the matrix.
    sample_weight : array-like, optional
        A row of weight w counts as w identical rows. Weights must be positive.
    algorithm : {"auto", "matrix"}
        Above 10,000 rows, "auto" folds duplicate rows and does without the matrix where it can,
        and so may break ties otherwise than SciPy. "matrix" always gives SciPy's tree.

    Returns
    -------
    Z : ndarray, shape (n - 1, 4)
        SciPy's linkage matrix. Its last column counts rows, not weight.

    Examples
    --------
    >>> linkage([[0], [1], [5]], "single").tolist()
    [[0.0, 1.0, 1.0, 2.0], [2.0, 3.0, 4.0, 3.0]]
    """
    chosen, y = _method(method, SCIPY_METHODS), _as_input(y)
    if algorithm not in ("auto", "matrix"):
        raise ValueError(f"algorithm must be 'auto' or 'matrix', but it is {algorithm!r}.")
    needs_euclidean = method in ("ward", "centroid", "median") and y.ndim == 2
    if needs_euclidean and kernel_name(metric) != "euclidean":
        raise ValueError(f"`method={method}` requires the distance metric to be Euclidean")
    if not optimal_ordering:
        return _build(y, chosen, metric, sample_weight, algorithm == "auto")

    from scipy.cluster.hierarchy import optimal_leaf_ordering

    y = np.asarray(pdist(y, metric) if y.ndim == 2 else y, np.float64)
    return optimal_leaf_ordering(_from_condensed(y, chosen, sample_weight), y)


def ward(y: Any) -> NDArray[np.float64]:
    """``linkage(y, "ward")``."""
    return linkage(y, "ward")


def single_as_grown(y: Any, metric: Metric) -> NDArray[np.float64]:
    """Single linkage of checked input, with each merge's children in scikit-learn's order."""
    return _build(y, SKLEARN_SINGLE, metric, None, auto=True)


def hclust(
    y: Any,
    method: str = "complete",
    metric: Metric = "euclidean",
    *,
    sample_weight: ArrayLike | None = None,
) -> NDArray[np.float64]:
    """Hierarchical clustering with the methods and the tie order of R's ``hclust``.

    Parameters
    ----------
    y, metric, sample_weight
        As for `linkage`. Every method takes any metric.
    method : str
        One of ward.D, ward.D2, single, complete, average, mcquitty, median and centroid. As in R,
        ward.D, median and centroid apply their update to the distances as they are given.

    Returns
    -------
    Z : ndarray, shape (n - 1, 4)
        SciPy's linkage matrix, with R's merges and heights in R's order.
    """
    chosen, y = _method(method, R_METHODS), _as_input(y)
    return _build(y, chosen, metric, sample_weight, auto=True)
