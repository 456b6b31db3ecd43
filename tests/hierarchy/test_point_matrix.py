"""Single linkage on narrow, tied rows computes each row of distances as it goes."""

import numpy as np
import pytest
from scipy.cluster import hierarchy

import fastclust as fc
from tests.machines import everywhere


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cityblock", "hamming"])
@pytest.mark.parametrize(("n", "d", "dtype"), [(400, 1, "f4"), (417, 3, "f8"), (449, 13, "u1")])
def test_it_has_scipys_ties(n, d, dtype, metric):
    X = np.random.default_rng(n).integers(5, size=(n, d)).astype(dtype)
    Z = everywhere(lambda: fc.linkage(X, "single", metric))
    np.testing.assert_array_equal(Z, hierarchy.linkage(X, "single", metric))
