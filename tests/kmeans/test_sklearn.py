"""scikit-learn's seeds, iterations and labels."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster

import fastclust as fc
from tests.kmeans.paths import PATHS, path
from tests.kmeans.problems import examples, squares
from tests.machines import everywhere


@st.composite
def samples(draw):
    """Rows without ties, though with duplicates, and their weights."""
    n, d = draw(st.sampled_from([300, 513, 2049])), draw(st.sampled_from([1, 2, 5, 17, 100]))
    rng = np.random.default_rng([draw(st.integers(0, 2**32)), n, d])
    X = rng.normal(size=(n, d)) + rng.choice([0, 3]) * rng.normal(size=(5, d))[np.arange(n) % 5]
    X = X[rng.integers(n // 2, size=n)] if rng.random() < 0.3 else X
    weights = rng.random(n) * (rng.random(n) < 0.9) if rng.random() < 0.4 else None
    return (X * rng.choice([1, 1e-12, 1e12])).astype(rng.choice(["f4", "f8"])), weights


def assert_same_fit(ours, theirs):
    assert_array_equal(ours.labels_, theirs.labels_, strict=True)
    assert ours.n_iter_ == theirs.n_iter_
    scale = np.abs(theirs.cluster_centers_).max()
    assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, rtol=0, atol=1e-12 * scale)
    assert_allclose(ours.inertia_, theirs.inertia_, rtol=1e-9)


@examples(40)
@given(samples(), st.integers(1, 20), st.sampled_from([None, 1, 33, 70]), st.integers(0, 2))
def test_the_same_seeds(sample, k, trials, form):
    (X, weights), wide = sample, sample[0].astype(np.float64)
    options = {"sample_weight": weights, "random_state": k, "n_local_trials": trials}
    expected = cluster.kmeans_plusplus(wide, k, **options)[1]
    given = sparse.csr_array(X) if form == 2 else X
    with path("plain", folded=form == 1):
        centers, rows = everywhere(lambda: fc.kmeans_plusplus(given, k, **options))
    assert_array_equal(centers, wide[rows], strict=True)
    if (rows != expected).any():
        # Two candidates that would win only each other, or are equal, tie.
        last = (rows != expected).argmax() + 1
        left = [squares(wide, wide[chosen[:last]]).min(axis=1) for chosen in (rows, expected)]
        assert_allclose(*np.average(left, axis=1, weights=weights), rtol=1e-13)


@examples(40)
@given(
    samples(),
    st.fixed_dictionaries(
        {
            "n_clusters": st.integers(1, 9),
            "init": st.sampled_from(["k-means++", "random"]),
            "n_init": st.sampled_from([1, 3]),
            "max_iter": st.sampled_from([2, 300]),
            "tol": st.sampled_from([0, 1e-4, 1e-2]),
            "random_state": st.integers(0, 999),
        }
    ),
    st.sampled_from([*PATHS, "sparse"]),
    st.booleans(),
)
def test_the_same_fit(sample, options, name, folded):
    X, weights = sample
    if options["init"] == "random":
        # Two equal seeds would tie.
        X, first = np.unique(X, axis=0, return_index=True)
        weights = None if weights is None else weights[first]
    theirs = cluster.KMeans(**options).fit(X.astype(np.float64), sample_weight=weights)
    with path("plain" if name == "sparse" else name, folded):
        rows = sparse.csr_array(X) if name == "sparse" else X
        assert_same_fit(fc.KMeans(**options).fit(rows, sample_weight=weights), theirs)


@pytest.mark.parametrize("seed", range(10))
def test_of_runs_with_the_same_clusters_the_first_is_kept(seed):
    X = np.random.default_rng(0).normal(size=(90, 2)) + 8 * (np.arange(90) % 3)[:, None]
    options = {"init": "random", "max_iter": 1, "random_state": seed}
    assert_same_fit(fc.KMeans(3, **options).fit(X), cluster.KMeans(3, **options).fit(X))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("weighted", [False, True])
def test_several_empty_clusters_take_the_same_rows(weighted):
    compared = 0
    for seed in range(30):
        rng = np.random.default_rng(seed)
        X, init = rng.normal(size=(60, 3)), 5 * rng.normal(size=(17, 3))
        weights = rng.random(60) + 0.1 if weighted else None
        ours, theirs = (
            KMeans(17, init=init, max_iter=1).fit(X, sample_weight=weights).cluster_centers_
            for KMeans in (fc.KMeans, cluster.KMeans)
        )
        assert ((X.min(axis=0) <= ours) & (ours <= X.max(axis=0))).all()
        # If a cluster gives away its last row, scikit-learn may leave a sum in place of a mean.
        if len(np.unique(ours, axis=0)) == 17:
            # The order in which it hands out the rows is np.argpartition's, which is unspecified.
            assert_allclose(np.sort(ours, axis=0), np.sort(theirs, axis=0), rtol=0, atol=1e-12)
            compared += 1
    assert compared >= 10
