"""Small inputs that are full of ties and duplicates, and others that have none."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

METHODS = ("single", "complete", "average", "weighted", "centroid", "median", "ward")
MONOTONE = ("single", "complete", "average", "weighted", "ward")

seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)
# Around the width of a panel, where tiles have ragged edges.
_ROWS = st.integers(2, 20) | st.sampled_from([31, 32, 33, 64, 65, 97])


def examples(count):
    return settings(max_examples=count, deadline=None, derandomize=True, database=None)


def _shape(draw, widths):
    n, d = draw(_ROWS), draw(st.sampled_from(widths))
    # SciPy warns about square input that looks like a distance matrix.
    return n + (n == d), d


@st.composite
def tied(draw, widths=(1, 2, 3, 9, 40)):
    """Points of a small integer grid."""
    dtype = draw(st.sampled_from([np.float64, np.uint8, np.int32, np.float32]))
    levels = draw(st.sampled_from([2, 3, 5, 12]))
    return draw(seeds).integers(levels, size=_shape(draw, widths)).astype(dtype)


@st.composite
def untied(draw, widths=(1, 2, 3, 9, 40)):
    return draw(seeds).normal(size=_shape(draw, widths))


@st.composite
def bits(draw):
    share = draw(st.sampled_from([0.2, 0.5]))
    return draw(seeds).random(_shape(draw, (3, 8, 65))) < share
