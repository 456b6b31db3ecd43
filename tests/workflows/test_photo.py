"""A colour photograph in k colours, and the choice of k."""

import numpy as np
from PIL import Image
from sklearn.datasets import load_sample_image

import fastclust as fc
from tests.cli.running import column, run
from tests.images.test_segment import COLORS, noisy


def test_both_curves_say_3_on_three_blobs():
    scan = fc.scan_k(noisy(COLORS).reshape(-1, 3), range(1, 21), random_state=0)
    assert (scan.elbow, scan.best_silhouette) == (3, 3)


def test_the_command(tmp_path):
    Image.fromarray(load_sample_image("china.jpg")[::4, ::4]).save(tmp_path / "photo.jpg")
    run("segment -k 8 --scan 1:20", tmp_path / "photo.jpg", "-o", tmp_path)
    pixels = fc.images.read(tmp_path / "photo.jpg").reshape(-1, 3)
    picture = fc.images.read(tmp_path / "photo.segments.png").reshape(-1, 3)
    model = fc.KMeans(8, random_state=0).fit(pixels)
    assert (picture == np.rint(model.cluster_centers_)[model.labels_]).all()
    assert column(tmp_path / "scan.csv", "k") == list(range(1, 21))
    inertia = column(tmp_path / "scan.csv", "inertia", float)
    assert np.allclose(
        [inertia[0], inertia[7]], [pixels.var(0).sum() * len(pixels), model.inertia_]
    )
