from functools import partial

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn import metrics

import fastclust as fc
from tests.distance.inputs import DTYPES, WIDTHS, layouts, peak_bytes, somewhere, values
from tests.hierarchy.strategies import examples, seeds
from tests.machines import everywhere

NAMES = ("calinski_harabasz_score", "davies_bouldin_score")
pytestmark = pytest.mark.parametrize("name", NAMES)

GRID = np.random.default_rng(0).integers(1_000, size=(200, 3)) / 64
LABELS = np.arange(200) % 7


def by_definition(name, X, labels):
    X = X.astype(float)
    clusters = [X[labels == label] for label in np.unique(labels)]
    means, k = np.array([rows.mean(axis=0) for rows in clusters]), len(clusters)
    lengths = [np.linalg.norm(rows - rows.mean(axis=0), axis=1) for rows in clusters]
    if name == "calinski_harabasz_score":
        inside = sum(part @ part for part in lengths)
        between = [*map(len, clusters)] @ np.square(means - X.mean(axis=0)).sum(axis=1)
        return between / (k - 1) / (inside / (len(X) - k)) if inside else 1
    radii = np.array([part.mean() for part in lengths])
    gaps = np.linalg.norm(means[:, None] - means, axis=2)
    return ((radii[:, None] + radii) / np.where(gaps, gaps, np.inf)).max(axis=1).mean()


def check(name, X, labels, run=everywhere):
    found = run(lambda: getattr(fc, name)(X, labels))
    assert type(found) is float
    assert found == pytest.approx(by_definition(name, X, labels), rel=1e-10)


@examples(80)
@given(
    seeds, st.sampled_from([4, 31, 33, 200]), WIDTHS, st.sampled_from(DTYPES), layouts, st.data()
)
def test_equals_the_definition(name, rng, n, width, dtype, layout, data):
    labels = rng.permutation(n) % rng.integers(2, n) * 3 - 1
    check(name, layout(values(rng, (n, width), dtype)), labels, partial(somewhere, data))


@pytest.mark.parametrize(
    ("n", "width", "k"), [(100_000, 2, 5), (3_200, 1_030, 2), (9, 5_000, 3), (1_500, 2, 700)]
)
def test_many_blocks_slices_and_clusters(name, n, width, k):
    rng = np.random.default_rng(0)
    check(name, values(rng, (n, width), "u1"), rng.permutation(n) % k)


def test_equals_scikit_learn(name):
    labels = np.array(list("abcdefg"))[LABELS]
    expected = getattr(metrics, name)(GRID, labels)
    assert getattr(fc, name)(GRID.tolist(), labels) == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e100, 0), (1, 1e9), (1, -1e13)])
def test_scale_and_offset_change_nothing(name, scale, offset):
    score = getattr(fc, name)
    assert score(GRID * scale + offset, LABELS) == pytest.approx(score(GRID, LABELS), rel=1e-12)


def test_clusters_without_spread(name):
    X = np.array([[0.1], [0.7]]).repeat(30, axis=0)
    assert getattr(fc, name)(X, X[:, 0]) == (name == "calinski_harabasz_score")


def test_clusters_with_one_mean(name):
    X = np.array([[0.1], [0.7], [0.3], [0.5]])
    assert getattr(fc, name)(X, [0, 0, 1, 1]) == pytest.approx(0, abs=1e-25)


def test_bits_in_any_form(name):
    X, score = GRID > 8, getattr(fc, name)
    for held in (X, fc.pack_bits(X), (X * np.uint8(255)).view(bool)):
        assert score(held, LABELS) == score(X * 1.0, LABELS)


def test_input_is_not_widened(name):
    X, score = np.ones((5_000, 1_000), np.uint8), getattr(fc, name)
    assert peak_bytes(lambda: score(X, np.arange(5_000) % 3)) < X.size / 4


@pytest.mark.parametrize(
    ("X", "labels", "message"),
    [
        ([[0], [1], [2]], [0, 0, 0], "Number of labels is 1"),
        ([[0], [1], [2]], [0, 1, 2], "Number of labels is 3"),
        ([[0], [1], [2]], [0, 1], "labels must have shape"),
        ([0, 1, 2], [0, 0, 1], "2-dimensional"),
        ([[0], [np.nan], [2]], [0, 0, 1], "NaN in row 1"),
        ([[0], [1], [np.inf]], [0, 0, 1], "infinity in row 2"),
        ([[0], [1e200], [2]], [0, 0, 1], "overflow"),
        ([[0], [1], [1e200]], [0, 0, 1], "overflow"),
    ],
)
def test_bad_input_is_named(name, X, labels, message):
    with pytest.raises(ValueError, match=message):
        getattr(fc, name)(X, labels)


def test_sparse_input_is_refused_as_by_scikit_learn(name):
    with pytest.raises(TypeError, match="toarray"):
        getattr(fc, name)(sparse.csr_array(GRID), LABELS)


def test_wide_rows_in_slices_of_columns(name):
    X, labels = np.random.default_rng(0).random((12, 30_001)), np.arange(12) % 4
    expected = getattr(metrics, name)(X, labels)
    assert getattr(fc, name)(X, labels) == pytest.approx(expected, rel=1e-10)
