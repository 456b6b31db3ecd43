"""Input of the right type and the worst content."""

import numpy as np
import pytest
from hypothesis import strategies as st
from scipy import sparse

EXTREMES = [0.0, -0.0, 5e-324, 1e-310, 1e-160, 1e-42, 1e-20, 1e19, 3e38, 1e150, 1e154, 1.7e308]
DTYPES = ["f8", "f8", "f8", "f4", "f4", "f2", ">f8", "?", "u1", "i1", ">u2", "i4", "i8", "u8"]

# NumPy and the references warn about such values.
quiet = pytest.mark.filterwarnings("ignore")

numbers = st.sampled_from([*EXTREMES, 1.0, 2.5, -1.0, -1.7e308, np.inf, -np.inf, np.nan])
counts = st.sampled_from([2, 1, 3, 2, 5, 3, 0, -1, 2**31, 2**63])


def unaligned(X):
    moved = np.empty(X.nbytes + 1, np.uint8)[1:].view(X.dtype).reshape(X.shape)
    moved[...] = X
    return moved


LAYOUTS = [
    np.ascontiguousarray,
    np.asfortranarray,
    np.flip,
    unaligned,
    lambda X: np.broadcast_to(X[:1], X.shape),
    lambda X: np.broadcast_to(X[..., :1], X.shape),
    lambda X: np.repeat(X, 2, axis=-1)[..., ::2],
]


@st.composite
def arrays(draw, *shape, dtypes=DTYPES):
    """Read-only, with ties, on an extreme scale or with a few extreme values, in any layout."""
    dtype = np.dtype(draw(st.sampled_from(dtypes)))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    X = random.integers(0, 3, shape) if draw(st.booleans()) else 3 * random.random(shape)
    if dtype.kind == "f":
        scale, odd = draw(st.just(1.0) | st.sampled_from(EXTREMES)), numbers
    else:
        limits = (0, 1) if dtype.kind == "b" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
        scale, odd = 1, st.sampled_from(limits)
    with np.errstate(all="ignore"):
        X = (X * (scale / 3 if scale > 1 else scale)).astype(dtype)
        for value in draw(st.lists(odd, max_size=3)) if X.size else ():
            X.flat[random.integers(X.size)] = value
    X = draw(st.sampled_from(LAYOUTS))(X).view()
    X.flags.writeable = False
    return X


heights = st.sampled_from([5, 9, 33, 70, 3, 2, 1, 0])
widths = st.sampled_from([2, 1, 3, 9, 33, 100, 0])


@st.composite
def matrices(draw):
    return draw(arrays(draw(heights), draw(widths)))


def weights(n):
    return st.none() | arrays(n, dtypes=["f8"]).map(np.abs) | arrays(n)


@st.composite
def corrupt(draw, array, values):
    """Overwrite up to two entries."""
    for value in draw(st.lists(values, max_size=2)) if array.size else ():
        array.flat[draw(st.integers(0, array.size - 1))] = value
    return array


@st.composite
def sparse_matrices(draw, n, d):
    """With indices out of range or out of order, as SciPy lets a user make them."""
    dense = np.random.default_rng(draw(st.integers(0, 99))).random((n, d)).round()
    X = sparse.coo_array(dense).asformat(draw(st.sampled_from(["csr", "csc", "coo", "bsr"])))
    indices = st.sampled_from([0, 1, -1, n, d, X.nnz + 1, 2**31 - 1, -(2**31)])
    parts = [*X.coords] if X.format == "coo" else [X.indices, X.indptr]
    draw(corrupt(*draw(st.sampled_from([(X.data, numbers), *((a, indices) for a in parts)]))))
    return X


def answer(function, *args, **options):
    """The result, or None if the call is refused with a message."""
    try:
        return function(*args, **options)
    except (ValueError, MemoryError) as error:
        assert len(str(error).split()) >= 3, repr(error)
        return None
