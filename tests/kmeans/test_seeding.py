"""Screening k-means++'s candidates never changes which is chosen."""

from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import fastclust as fc
from fastclust._kmeans import seeding
from tests.kmeans.paths import screening
from tests.kmeans.problems import examples, problems
from tests.machines import everywhere


@examples(150)
@given(problems() | problems(exact=False), st.sampled_from([None, None, 1, 32]))
def test_same_seeds_with_and_without_the_screen(problem, trials):
    X, weights, options = problem

    def seeds():
        k = options["n_clusters"]
        return fc.kmeans_plusplus(
            X, k, sample_weight=weights, random_state=k, n_local_trials=trials
        )

    with screening(False):
        expected = seeds()[1]
    with screening(True):
        assert_array_equal(everywhere(seeds)[1], expected)


def test_the_screen_settles_most_steps_and_leaves_ties_to_float64():
    cloud = np.random.default_rng(0).random((3001, 5)) + 1e6
    with screening(True), patch.object(seeding, "_best", wraps=seeding._best) as exact:
        fc.kmeans_plusplus(cloud, 40, random_state=0)
        assert exact.call_count <= 4
        exact.reset_mock()
        fc.kmeans_plusplus(np.eye(50), 10, random_state=0)
        assert exact.call_count == 9


@pytest.mark.parametrize("d", [3, 8, 15, 17, 70])
def test_rows_that_take_several_tasks(d):
    X = np.random.default_rng(d).random((9000, d))
    with screening(False):
        expected = fc.kmeans_plusplus(X, 40, random_state=0)[1]
    assert_array_equal(everywhere(lambda: fc.kmeans_plusplus(X, 40, random_state=0))[1], expected)
