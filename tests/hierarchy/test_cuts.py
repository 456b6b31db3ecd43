import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust._hierarchy.cuts import as_linkage
from tests.hierarchy.strategies import METHODS, MONOTONE, examples, seeds, tied, untied
from tests.machines import everywhere

THREE = np.array([[0, 1, 1.0, 2], [2, 3, 2.0, 3]])
READERS = (fc.cut_tree, fc.cophenet, lambda Z: fc.cutree(Z, 1))


def chain(n):
    """The deepest tree: each row joins all those before it."""
    Z = np.column_stack([np.arange(1, n), np.arange(n - 1, 2 * n - 2), np.zeros(n - 1)])
    Z[0, :2] = 0, 1
    return np.column_stack([Z, np.arange(2, n + 1)])


def cut_by_rows(Z, k):
    members = {leaf: [leaf] for leaf in range(len(Z) + 1)}
    for node, (a, b) in enumerate(Z[: len(Z) + 1 - k, :2], len(Z) + 1):
        members[node] = members.pop(a) + members.pop(b)
    labels = np.zeros(len(Z) + 1, int)
    for label, leaves in enumerate(sorted(members.values(), key=min)):
        labels[leaves] = label
    return labels


@examples(60)
@given(tied(), st.sampled_from(MONOTONE), seeds)
def test_cut_tree_equals_scipy_on_ties(X, method, rng):
    Z = hierarchy.linkage(X, method)
    Z[:, 2] = Z[:, 2].round(9)  # rounding may leave a parent below its child
    every = hierarchy.cut_tree(Z)
    np.testing.assert_array_equal(everywhere(lambda: fc.cut_tree(Z)), every, strict=True)
    counts = rng.integers(1, len(X) + 1, 6)
    np.testing.assert_array_equal(fc.cut_tree(Z, counts), every[:, len(X) - counts])
    for height in (*rng.choice(Z[:, 2], 2), -1, np.inf):
        np.testing.assert_array_equal(
            fc.cut_tree(Z, None, height), hierarchy.cut_tree(Z, None, height)
        )


@examples(30)
@given(untied(), st.sampled_from(["centroid", "median"]))
def test_cut_tree_follows_the_merges_through_inversions(X, method):
    Z = hierarchy.linkage(X, method)
    expected = [cut_by_rows(Z, k) for k in range(len(X), 0, -1)]
    np.testing.assert_array_equal(fc.cut_tree(Z).T, expected)
    height = Z[:, 2].mean() + 1e-7
    flat = hierarchy.fcluster(Z, height, "distance")
    assert hierarchy.is_isomorphic(fc.cut_tree(Z, height=height)[:, 0], flat)


@examples(40)
@given(tied(), st.sampled_from(METHODS))
def test_cutree_goes_by_row_order(X, method):
    Z = hierarchy.linkage(X, method)
    counts = range(len(X), 0, -1)
    expected = [cut_by_rows(Z, k) + 1 for k in counts]
    np.testing.assert_array_equal(everywhere(lambda: fc.cutree(Z, counts)).T, expected)


def test_cuts_that_span_several_tasks():
    Z = hierarchy.ward(np.random.default_rng(0).normal(size=(1500, 2)))
    every = everywhere(lambda: fc.cut_tree(Z))
    for step in (0, 1, 666, 667, 668, 1400, 1499):
        np.testing.assert_array_equal(every[:, step], cut_by_rows(Z, 1500 - step))


def test_an_inversion_still_gives_two_clusters():
    Z = hierarchy.linkage([[0, 0], [1, 0], [0.5, 0.9]], "centroid")
    assert fc.cut_tree(Z, 2)[:, 0].tolist() == [0, 0, 1]
    assert fc.cutree(Z, 2).tolist() == [1, 1, 2]
    with pytest.raises(ValueError, match="increasing"):
        fc.cutree(Z, h=1)


def test_singletons_may_be_any_column():
    Z = hierarchy.linkage([[0], [1], [3]])
    assert fc.cut_tree(Z, [2, 3, 7]).T.tolist() == [[0, 0, 1], [0, 1, 2], [0, 1, 2]]


def test_shapes_and_the_side_on_which_a_height_falls():
    assert fc.cut_tree(THREE, height=1).tolist() == [[0], [1], [2]]
    assert fc.cutree(THREE, h=1).tolist() == [1, 1, 2]
    assert fc.cutree(THREE, h=[1]).tolist() == [[1], [1], [2]]
    assert fc.cutree(THREE, k=1, h=0).tolist() == [1, 1, 1]
    assert fc.cut_tree(THREE, []).shape == (3, 0)


def test_a_deep_tree_needs_no_recursion():
    Z = chain(200_000)
    assert np.bincount(fc.cut_tree(Z, 2)[:, 0]).tolist() == [199_999, 1]
    assert np.bincount(fc.cutree(Z, 3)).tolist() == [0, 199_998, 1, 1]


@pytest.mark.parametrize("call", [fc.cut_tree, fc.cophenet])
def test_output_that_cannot_fit(call):
    with pytest.raises(MemoryError, match="TB"):
        call(chain(1_000_000))


@pytest.mark.parametrize("k", [0, -1, 1.5, np.nan, [2, 0], [[1]], "2"])
def test_bad_counts(k):
    with pytest.raises(ValueError, match="n_clusters"):
        fc.cut_tree(THREE, k)
    with pytest.raises(ValueError, match=r"^k "):
        fc.cutree(THREE, k)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fc.cut_tree(THREE, 2, 1.0), "either"),
        (lambda: fc.cut_tree(THREE, height=np.nan), "height"),
        (lambda: fc.cutree(THREE), "k or h"),
        (lambda: fc.cutree(THREE, 4), "from 1 to 3"),
        (lambda: fc.cophenet(THREE, np.ones(6)), "Y must"),
        (lambda: fc.cophenet(THREE, np.ones((3, 3))), "Y must"),
        (lambda: fc.cophenet(THREE[:, :3]), "4 columns"),
        (lambda: fc.cophenet(THREE[:0]), "two observations"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("read", READERS)
@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (0, -1, "negative indices"),
        (0, 0, "more than once"),
        (0, 3, "more than once"),
        (0, 2.5, "not an integer"),
        (0, np.nan, "not an integer"),
        (1, 4, "before it is formed"),
        (1, np.inf, "before it is formed"),
        (2, -1, "negative distances"),
        (2, np.nan, "NaN"),
        (3, -3, "negative counts"),
        (3, 2, "incorrect count"),
        (3, np.nan, "incorrect count"),
        (3, 1e300, "excessive"),
    ],
)
def test_corrupt_trees_are_refused(read, column, value, message):
    Z = THREE.copy()
    Z[1, column] = value
    with pytest.raises(ValueError, match=f"{message}.*row 1"):
        read(Z)


@examples(100)
@given(tied(), seeds)
def test_any_changed_index_or_count_is_noticed(X, rng):
    Z = hierarchy.linkage(X)
    Z[rng.integers(len(Z)), rng.choice([0, 1, 3])] += rng.choice([-2, -1, 1, 2, len(X), 2**40])
    with pytest.raises(ValueError, match="Linkage 'Z'"):
        as_linkage(Z)


@pytest.mark.parametrize("read", READERS)
def test_any_layout_of_z(read):
    frozen = THREE.copy()
    frozen.flags.writeable = False
    for Z in (frozen, THREE.tolist(), np.asfortranarray(THREE), THREE.astype(">f4")):
        np.testing.assert_array_equal(read(Z), read(THREE))


@examples(40)
@given(tied() | untied(), st.sampled_from(METHODS), seeds)
def test_cophenet_equals_scipy(X, method, rng):
    Z = hierarchy.linkage(X, method)
    swap = rng.random(len(Z)) < 0.5
    Z[swap, :2] = Z[swap, 1::-1]
    Y = pdist(X)
    correlation, distances = everywhere(lambda: fc.cophenet(Z, Y))
    np.testing.assert_array_equal(distances, hierarchy.cophenet(Z), strict=True)
    np.testing.assert_array_equal(fc.cophenet(Z), distances)
    if np.ptp(distances) == 0 or np.ptp(Y) == 0:
        assert np.isnan(correlation)
    elif np.ptp(distances) > 1e-6:
        assert correlation == pytest.approx(hierarchy.cophenet(Z, Y)[0], abs=1e-12)


def test_correlation_over_many_blocks_in_any_dtype_and_at_any_offset():
    Y = pdist(np.random.default_rng(0).integers(80, size=(1300, 3)), "cityblock")
    Z = hierarchy.linkage(Y, "complete")
    expected, distances = hierarchy.cophenet(Z, Y)
    correlation, found = everywhere(lambda: fc.cophenet(Z, Y))
    np.testing.assert_array_equal(found, distances)
    assert correlation == pytest.approx(expected, abs=1e-12)
    for same in (Y.astype(np.uint8), Y.astype(">f4"), Y.repeat(2)[::2], Y + 1e9):
        assert fc.cophenet(Z, same)[0] == correlation
    assert fc.cophenet(Z + np.array([0, 0, 1e9, 0]), Y)[0] == correlation
