"""KMeans as a scikit-learn estimator: its inputs, its errors and its place in the toolkit."""

import pickle
from inspect import signature

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import cluster
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import fastclust as fc

X = np.random.default_rng(0).normal(size=(150, 4))
BYTES = np.random.default_rng(0).integers(256, size=(300, 12), dtype=np.uint8)
TABLE = pd.DataFrame(X, columns=list("abcd"), index=np.arange(150) + 7)
_REPEATS = "As in scikit-learn, weights and repeated rows use the random draws differently."


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@parametrize_with_checks(
    [fc.KMeans(n_init=2)],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{form}_data": _REPEATS for form in ("dense", "sparse")
    },
)
def test_check_estimator(estimator, check):
    check(estimator)


def test_the_signatures_and_names_are_scikit_learns():
    def defaults(function):
        return [(p.name, p.kind, p.default) for p in signature(function).parameters.values()]

    for name in ("KMeans", "kmeans_plusplus"):
        assert defaults(getattr(fc, name)) == defaults(getattr(cluster, name))
    ours, theirs = (set(dir(module.KMeans(2).fit(TABLE))) for module in (fc, cluster))
    assert not {name for name in theirs - ours if not name.startswith("_")}


def test_grid_search_over_a_pipeline():
    def search(KMeans):
        pipeline = make_pipeline(StandardScaler(), KMeans(random_state=0))
        grid = {"kmeans__n_clusters": np.array([2, 4]), "kmeans__algorithm": ["lloyd", "elkan"]}
        return GridSearchCV(pipeline, grid, cv=2).fit(TABLE).cv_results_["mean_test_score"]

    assert_allclose(search(fc.KMeans), search(cluster.KMeans), rtol=1e-9)


def test_set_output():
    ours, theirs = (
        KMeans(3, random_state=0).set_output(transform="pandas").fit_transform(TABLE)
        for KMeans in (fc.KMeans, cluster.KMeans)
    )
    pd.testing.assert_frame_equal(ours, theirs, rtol=1e-9)


def test_column_names_are_checked_and_forgotten():
    model = fc.KMeans(3).fit(TABLE)
    with pytest.raises(ValueError, match="same order"):
        model.predict(TABLE[list("dcba")])
    with pytest.warns(UserWarning, match="valid feature names"):
        model.predict(X)
    assert not hasattr(model.fit(X), "feature_names_in_")


def test_clone_and_pickle():
    model = fc.KMeans(3, init=X[:3], tol=0).fit(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.labels_)
    with pytest.raises(NotFittedError):
        clone(model).transform(X)
    assert_array_equal(clone(model).fit(X).cluster_centers_, model.cluster_centers_)


def test_a_callable_init_gets_the_rows_as_they_are():
    seen = []

    def init(rows, k, random_state):
        seen.append(rows)
        return rows[random_state.permutation(len(rows))[:k]]

    theirs = cluster.KMeans(3, init=init, random_state=0).fit(X)
    seen.clear()
    assert_array_equal(fc.KMeans(3, init=init, random_state=0).fit(X).labels_, theirs.labels_)
    assert_array_equal(seen, [X] * 10)


FORMS = {
    "bytes": np.array,
    "list": lambda A: A.tolist(),
    "table": pd.DataFrame,
    "fortran": lambda A: np.asfortranarray(A, np.float32),
    "strided": lambda A: A[::-1].repeat(2, axis=1)[::-1, ::2],
    "read-only": lambda A: np.broadcast_to(A, A.shape),
    **{code: lambda A, code=code: A.astype(code) for code in (">f8", ">u2", "f2", "i8", "g", "O")},
    **{kind.__name__: kind for kind in (sparse.csr_matrix, sparse.csc_array, sparse.coo_array)},
}


@pytest.mark.parametrize("name", FORMS)
def test_every_form_of_input(name):
    rows, wide = FORMS[name](BYTES), BYTES.astype(np.float64)
    before = pickle.dumps(rows)
    ours = fc.KMeans(5, random_state=0, copy_x=False).fit(rows)
    expected = fc.KMeans(5, random_state=0).fit(wide)
    assert_array_equal(ours.cluster_centers_, expected.cluster_centers_, strict=True)
    assert_array_equal(ours.predict(rows), expected.labels_)
    seeds = cluster.kmeans_plusplus(wide, 5, random_state=0)
    np.testing.assert_equal(fc.kmeans_plusplus(rows, 5, random_state=0), seeds)
    assert pickle.dumps(rows) == before


@pytest.mark.parametrize("form", [np.array, fc.pack_bits, lambda A: (A * np.uint8(255)).view(bool)])
def test_bits(form):
    bits = BYTES > 99
    ours, expected = (fc.KMeans(4, random_state=0).fit(A) for A in (form(bits), bits * 1.0))
    assert_array_equal(ours.cluster_centers_, expected.cluster_centers_)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize(
    ("value", "message"), [(np.nan, "NaN"), (-np.inf, "infinity"), (1e200, "overflow")]
)
@pytest.mark.parametrize("method", ["fit", "predict", "transform", "score", "seed"])
def test_values_that_are_not_finite(form, value, message, method):
    model, bad = fc.KMeans(8, random_state=0).fit(X), X.copy()
    bad[77, 2] = value
    call = (lambda A: fc.kmeans_plusplus(A, 3)) if method == "seed" else getattr(model, method)
    with pytest.raises(ValueError, match=message):
        call(form(bad))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("n_clusters", value) for value in (0, 2.0, None, 151)],
        *[("init", value) for value in ("kmeans", None, 3, {}, np.full((2, 4), np.nan), X[0])],
        *[("n_init", value) for value in (0, "all")],
        *[("tol", value) for value in (-1, np.nan, "0")],
        *[("random_state", value) for value in (-1, 2**32, np.random.default_rng(0))],
        ("max_iter", 0),
        ("algorithm", "full"),
        ("verbose", -1),
        ("copy_x", 1),
    ],
)
def test_a_bad_parameter_is_named(name, value):
    with pytest.raises(ValueError, match=rf"\b{name}\b"):
        fc.KMeans(2).set_params(**{name: value}).fit(X)


@pytest.mark.parametrize("weights", [np.ones(3), np.zeros(150), X[:, 0], np.full(150, np.inf)])
def test_bad_weights(weights):
    with pytest.raises(ValueError, match="sample_weight"):
        fc.KMeans(2).fit(X, sample_weight=weights)


def test_random_seeds_need_enough_rows_with_weight():
    with pytest.raises(ValueError, match="sample_weight"):
        fc.KMeans(3, init="random").fit(X, sample_weight=np.arange(150) < 2)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("init", ["k-means++", X[:2] * 1e100])
@pytest.mark.parametrize("weight", [1e150, 1e250])
def test_weighted_sums_that_overflow(init, weight):
    with pytest.raises(ValueError, match="overflow"):
        fc.KMeans(2, init=init).fit(X * 1e100, sample_weight=weight)


@pytest.mark.parametrize("centers", [np.full((2, 4), np.nan), [[0] * 4, [np.nan] * 4], X[0], X[:0]])
def test_bad_assigned_centres(centers):
    model = fc.KMeans(2)
    model.cluster_centers_ = centers
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(X)
