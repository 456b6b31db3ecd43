"""The checker must accept SciPy's trees, and nothing that is subtly wrong."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

from tests.hierarchy.replay import SCIPY, check_tree
from tests.hierarchy.strategies import METHODS, examples, tied


@examples(60)
@given(tied(), st.sampled_from(METHODS))
def test_accepts_scipy(X, method):
    check_tree(hierarchy.linkage(X, method), pdist(X), SCIPY[method])


@pytest.mark.parametrize(
    ("Z", "message"),
    [
        ([[1, 2, 2, 2], [0, 3, 1, 3]], "closest pair"),
        ([[0, 1, 1, 2], [2, 3, 2.0000001, 3]], "height"),
        ([[0, 1, 1, 2], [2, 3, 2, 2]], "size"),
    ],
)
def test_rejects(Z, message):
    with pytest.raises(AssertionError, match=message):
        check_tree(np.array(Z, float), [1, 3, 2], SCIPY["single"])
