from types import SimpleNamespace

import numpy as np
import pytest

import fastclust as fc


def test_a_scan_of_three_blobs_marks_three_twice():
    X = np.random.default_rng(0).normal(size=(90, 2)) + 20 * np.eye(3, 2).repeat(30, axis=0)
    result = fc.scan_k(X, range(1, 8), random_state=0)
    for ax, scores in zip(fc.plot.scan(result), (result.inertia, result.silhouette), strict=True):
        np.testing.assert_array_equal(ax.lines[0].get_xydata().T, [range(1, 8), scores])
        assert ax.lines[1].get_xydata().tolist() == [[3, scores[2]]]
        assert ax.get_title().endswith("at k = 3")


def test_a_scan_with_nothing_to_choose():
    result = SimpleNamespace(
        ks=[1], inertia=[4.0], silhouette=[np.nan], elbow=None, best_silhouette=None
    )
    inertia, silhouette = fc.plot.scan(result)
    assert (len(inertia.lines), inertia.get_title()) == (1, "")
    assert silhouette.texts[0].get_text() == "not defined"


def test_silhouette_bands_have_each_clusters_area():
    values, labels = np.array([0.1, 0.9, -0.2, 0.5, 0.7]), np.array([7, 3, 7, 3, 3])
    ax = fc.plot.silhouette(values, labels)
    assert [text.get_text() for text in ax.get_yticklabels()] == ["cluster 3 (3)", "cluster 7 (2)"]
    assert ax.texts[0].get_text() == "mean 0.400"
    for band, label in zip(ax.collections, (3, 7), strict=True):
        x, y = band.get_paths()[0].vertices.T
        area = (x[:-1] * np.diff(y)).sum()
        assert abs(area) == pytest.approx(abs(values[labels == label].sum()))


def test_a_large_silhouette_is_outlined_by_few_points_with_its_extremes():
    values = np.random.default_rng(0).uniform(-0.5, 1, 300_000)
    x = fc.plot.silhouette(values, np.zeros(300_000)).collections[0].get_paths()[0].vertices[:, 0]
    assert len(x) < 2000
    assert (x.min(), x.max()) == (values.min(), values.max())


@pytest.mark.parametrize("values", [[[0.1], [0.2]], [0.1, 3], [0.1, np.nan]])
def test_silhouette_refuses_anything_but_silhouettes(values):
    with pytest.raises(ValueError, match="silhouette_samples"):
        fc.plot.silhouette(values, [0, 1])


@pytest.mark.parametrize("k", [2, 10, 36])
def test_the_names_of_tiny_clusters_do_not_overlap(k):
    ax = fc.plot.silhouette(np.zeros(1000), np.minimum(np.arange(1000), k - 1))
    ax.figure.canvas.draw()
    boxes = [text.get_window_extent() for text in ax.get_yticklabels()]
    assert [box.count_overlaps(boxes) for box in boxes] == [1] * k
