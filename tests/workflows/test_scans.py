"""MRI scans and a flower, against the published and independently computed segments."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage

import fastclust as fc
from tests.cli.running import column, run
from tests.data import data_path

WARD_D_SIZES = [117543, 76090, 77608, 63695, 30700]


@pytest.fixture(scope="module")
def healthy():
    return fc.images.read(data_path("scans/healthy.csv"))


def test_flower():
    result = fc.images.segment(data_path("scans/flower.csv"), 3, "ward.D")
    assert_allclose(result.centers, [0.08574315, 0.50826255, 0.93147713], rtol=0, atol=5e-9)
    assert result.sizes.tolist() == [1634, 272, 594]


def test_healthy_is_read_whole(healthy):
    assert (healthy.shape, healthy.size, len(np.unique(healthy))) == ((566, 646), 365_636, 206)


@pytest.mark.parametrize(
    ("method", "sizes", "height", "digits"),
    [
        ("ward.D", WARD_D_SIZES, 19070.4578, 4),
        ("ward", [117543, 76090, 113012, 28291, 30700], 80.739468, 6),
    ],
)
def test_ward_on_every_pixel(healthy, method, sizes, height, digits):
    result = fc.images.segment(healthy, 5, method)
    assert result.sizes.tolist() == sizes
    assert round(result.tree[-1, 2], digits) == height


def test_the_published_centres_are_a_fixed_point(healthy):
    centers = np.array([[0.01961886], [0.10619450], [0.18420578], [0.30942825], [0.48177191]])
    model = fc.KMeans(5, init=centers, n_init=1).fit(healthy.reshape(-1, 1))
    assert_allclose(model.cluster_centers_, centers, rtol=0, atol=5e-9)
    assert np.bincount(model.labels_).tolist() == [133162, 101085, 79278, 31555, 20556]
    assert round(model.inertia_, 3) == 302.725


def test_the_optimal_segments_find_the_tumour(healthy):
    result = fc.images.segment(healthy, 5)
    assert round(result.inertia, 6) == 300.111119
    assert result.sizes.tolist() == [136503, 108305, 71520, 29298, 20010]
    tumor = fc.images.read(data_path("scans/tumor.csv"))
    labels = result.predict(tumor)
    assert np.bincount(labels.ravel()).tolist() == [134784, 15977, 53071, 58081, 30439]
    blobs = ndimage.label(labels == 4)[0]
    areas = np.bincount(blobs.ravel())[1:]
    assert areas[blobs[330, 150] - 1] > 2 * np.sort(areas)[-2]  # the tumour dwarfs any other
    with pytest.raises(ValueError, match="scale"):
        result.predict(np.rint(tumor * 255).astype(np.uint8))


def test_the_command(tmp_path):
    healthy, tumor = data_path("scans/healthy.csv"), data_path("scans/tumor.csv")
    out = run("segment -k 5 --method ward.D", healthy, "--apply", tumor, "-o", tmp_path).out
    assert "top height: 19070.4578" in out
    assert column(tmp_path / "segments.csv", "healthy pixels") == WARD_D_SIZES
    assert np.bincount(np.load(tmp_path / "healthy.labels.npy").ravel()).tolist() == WARD_D_SIZES
    assert fc.images.read(tmp_path / "tumor.segments.png").shape == (571, 512, 3)
