import numpy as np
import pandas as pd
import pytest

import fastclust as fc


def test_panels_show_their_columns_in_their_clusters_colours():
    X = np.random.default_rng(0).normal(size=(200, 3))
    labels = (X[:, 0] > 0).astype(int)
    axes = fc.plot.pairs(pd.DataFrame(X, columns=["a", "b", "c"]), labels, limit=50)
    assert (axes[2, 0].get_xlabel(), axes[2, 0].get_ylabel()) == ("a", "c")
    assert [ax.axison for ax in axes[1]] == [True, True, False]
    (dots,) = axes[2, 0].collections
    points = np.asarray(dots.get_offsets())
    assert len(set(map(tuple, points)) & set(map(tuple, X[:, [0, 2]]))) == len(points) == 50
    colors = np.array([dot.get_color() for dot in axes[0, 2].get_legend().legend_handles])
    np.testing.assert_array_equal(dots.get_facecolor()[:, :3], colors[1 * (points[:, 0] > 0)])
    counted = [stairs.get_data().values.sum() for stairs in axes[1, 1].patches]
    assert counted == np.bincount(labels).tolist()


@pytest.mark.parametrize("column", [[7, 7], [1e18, 1e18], [True, False], np.uint8([0, 255])])
def test_awkward_columns_are_counted_whole(column):
    (ax,) = fc.plot.pairs(np.array(column)[:, None]).ravel()
    assert ax.patches[0].get_data().values.sum() == 2


def test_evenly_spread_integers_give_a_flat_histogram():
    counts = fc.plot.pairs(np.arange(50)[:, None])[0, 0].patches[0].get_data().values
    assert set(counts) == {2}


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (np.ones((2, 784)), "1 to 12 columns"),
        ([[1], [np.inf]], "row 1"),
        (np.ones((0, 2)), "no rows"),
    ],
)
def test_bad_input(X, message):
    with pytest.raises(ValueError, match=message):
        fc.plot.pairs(X)
