"""Metrics, dtypes, layouts and sizes for the tests of everything built on the tile engine."""

import tracemalloc
import warnings

import numpy as np
from hypothesis import strategies as st
from scipy.spatial import distance

from fastclust._ext import dispatch
from tests.hierarchy.strategies import seeds
from tests.machines import THREADS, machine

BOOLEAN = ("jaccard", "hamming", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
NUMERIC = ("euclidean", "sqeuclidean", "cityblock", "cosine", "correlation")
METRICS = BOOLEAN + NUMERIC
DTYPES = ("?", "u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8")

# Around a register tile, a panel, a word and the shortest run that is converted by vectors.
ROWS = st.sampled_from([2, 3, 5, 8, 15, 16, 17, 31, 32, 33, 64, 70, 130])
WIDTHS = st.sampled_from([1, 2, 3, 7, 8, 9, 16, 31, 33, 63, 64, 65, 130])


def _read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


def _unaligned(X):
    return np.frombuffer(b"\0" + X.tobytes(), X.dtype, offset=1).reshape(X.shape)


LAYOUTS = {
    "C": np.ascontiguousarray,
    "Fortran": np.asfortranarray,
    "strided": lambda X: X.repeat(2, axis=0).repeat(3, axis=1)[::2, ::3],
    "reversed": lambda X: X[::-1, ::-1].copy()[::-1, ::-1],
    "byte-swapped": lambda X: X.astype(X.dtype.newbyteorder()),
    "read-only": _read_only,
    "unaligned": _unaligned,
}
layouts = st.sampled_from(list(LAYOUTS)).map(LAYOUTS.get)


def values(rng, shape, dtype, levels=None):
    """Values over much of a dtype's range, or from a few levels so that they tie."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b" or levels:
        return rng.integers(2 if dtype.kind == "b" else levels, size=shape).astype(dtype)
    if dtype.kind == "f":
        return (rng.normal(size=shape) * (rng.random(shape) < 0.8)).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(max(limits.min, -(2**52)), min(limits.max, 2**52), shape, dtype, True)


@st.composite
def matrices(draw, metric, count=1):
    """Matrices of one width, each of any dtype and layout, that a kernel takes under `metric`."""
    rng, width = draw(seeds), draw(WIDTHS)
    levels = 2 if metric == "dice" else draw(st.sampled_from([None, None, 2, 4]))
    common = draw(st.sampled_from([None, "?", "u1", "f8"]))
    found = []
    for _ in range(count):
        X = values(rng, (draw(ROWS), width), common or draw(st.sampled_from(DTYPES)), levels)
        X[-1] = X[0]
        found.append(draw(layouts)(X))
    return found


def somewhere(data, call):
    """As `everywhere`, on one machine that Hypothesis draws."""
    expected = call()
    with machine(*(data.draw(st.sampled_from(among)) for among in (dispatch.available, THREADS))):
        np.testing.assert_equal(call(), expected)
    return expected


def by_scipy(metric, *rows):
    """SciPy's pdist or cdist, on the true values for the metrics that are defined on bits."""
    as_bits = metric in BOOLEAN and metric != "hamming"
    rows = [
        np.ascontiguousarray(X != 0 if as_bits else X, bool if as_bits else float) for X in rows
    ]
    with warnings.catch_warnings(action="ignore"):
        return (distance.pdist if len(rows) == 1 else distance.cdist)(*rows, metric)


def peak_bytes(call):
    """The most memory that NumPy and Python hold at once during a call."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
