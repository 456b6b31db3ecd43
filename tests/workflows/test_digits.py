"""MNIST's test digits, against scikit-learn."""

import gzip

import numpy as np
import pytest
from PIL import Image
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score

import fastclust as fc
from tests.cli.running import column, run
from tests.data import data_path


@pytest.fixture(scope="module")
def digits():
    packed = data_path("digits/t10k-images-idx3-ubyte.gz").read_bytes()
    return np.frombuffer(gzip.decompress(packed), np.uint8, offset=16).reshape(-1, 784)


def test_a_folder_of_digits_gives_scikit_learns_clusters(digits, tmp_path):
    for number, digit in enumerate(digits):
        Image.fromarray(digit.reshape(28, 28)).save(tmp_path / f"{number}.png")
    out = run("images -k 10 --seed 0", tmp_path, "-o", tmp_path / "out").out
    want = KMeans(10, random_state=0).fit_predict(digits.astype(float))
    assert column(tmp_path / "out/labels.csv", "cluster") == want.tolist()
    assert column(tmp_path / "out/labels.csv", "file", str) == [f"{n}.png" for n in range(10_000)]
    assert f"sizes: {' / '.join(map(str, np.bincount(want)))}\n" in out
    assert f"silhouette: {silhouette_score(digits.astype(float), want):.3f}" in out


def test_the_silhouette_prefers_2_to_10(digits):
    assert fc.scan_k(digits, [2, 10], random_state=0).best_silhouette == 2
