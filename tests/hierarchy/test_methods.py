import numpy as np
import pytest

from fastclust._hierarchy.methods import stable_sort


@pytest.mark.parametrize("n", [999, 1000, 5003])
@pytest.mark.parametrize("levels", [1, 7, 4000, 10**12])
def test_the_sort_of_heights_is_stable(n, levels):
    values = np.random.default_rng(n).integers(levels, size=n) / 3
    order, ranked = stable_sort(values)
    np.testing.assert_array_equal(order, values.argsort(kind="stable"))
    np.testing.assert_array_equal(ranked, np.sort(values))
