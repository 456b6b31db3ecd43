"""The ways a thing is sketched, and which things look alike, on Quick, Draw!'s foods."""

import runpy
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import ConvexHull, QhullError

import fastclust as fc
from tests.data import data_path
from tests.sketches.drawings import arcs, vertices, write_ndjson
from tests.sketches.test_geometry import rotations

SIBLINGS = {
    ("blackberry", "grapes"): 0.013,
    ("birthday_cake", "cake"): 0.029,
    ("asparagus", "carrot"): 0.041,
    ("ice_cream", "strawberry"): 0.056,
    ("broccoli", "mushroom"): 0.087,
    ("hamburger", "sandwich"): 0.103,
    ("apple", "pear"): 0.377,
}


@pytest.fixture(scope="module")
def watermelons():
    return fc.sketches.read(data_path("sketches/points/watermelon.npz"))


@pytest.fixture(scope="module")
def published():
    with np.load(data_path("sketches/watermelon_rotated.npz")) as file:
        return fc.sketches.Sketches.from_points(file["xy"], file["offsets"]), file["side_hits"]


@pytest.fixture
def plt():
    pyplot = pytest.importorskip("matplotlib.pyplot", reason="the plots need matplotlib")
    pyplot.switch_backend("agg")
    yield pyplot
    pyplot.close("all")


def test_every_class_is_read():
    for folder, count in (("strokes", 1000), ("points", 5000)):
        classes = fc.sketches.read(sorted(data_path(f"sketches/{folder}").iterdir())).by_word()
        assert [len(drawings) for drawings in classes.values()] == [count] * 30


def test_hundreds_of_drawings_overlay_as_lines_or_points(plt):
    drawings = fc.sketches.read(data_path("sketches/strokes/watermelon.ndjson"), limit=300)
    assert len(fc.plot.overlay(drawings).collections[0].get_paths()) == drawings.starts.sum()
    (dots,) = fc.plot.overlay(drawings, style="points").collections
    np.testing.assert_array_equal(dots.get_offsets(), drawings.xy)


def test_the_rotation_is_the_published_one_but_for_the_components_signs(watermelons, published):
    ours, theirs = vertices(fc.sketches.rotate(watermelons)), vertices(published[0])
    assert len(ours) == 5000
    for original, a, b in zip(vertices(watermelons), ours, theirs, strict=True):
        for result in (a, b):
            assert any(np.array_equal(result, one) for one in rotations(original))
    # The first component's sign shows only in a drawing wider than tall, or balanced at 127.5.
    assert sum(np.array_equal(a[:, 1], b[:, 1]) for a, b in zip(ours, theirs, strict=True)) == 4947


def test_side_hits_are_the_published_ones(published):
    drawings, hits = published
    np.testing.assert_array_equal(fc.sketches.side_hits(drawings), hits)


def has_a_cut_side(points):
    """Whether the outline has a straight edge most of its length long, which no oval has."""
    try:
        edges = np.diff(points[ConvexHull(points).simplices], axis=1)
    except QhullError:
        return True
    return np.linalg.norm(edges, axis=2).max() > 150


def test_half_watermelons_part_from_whole_ones(watermelons):
    upright = fc.sketches.rotate(watermelons)
    hits = fc.sketches.side_hits(upright)
    model = fc.KMeans(5, random_state=0).fit(hits)
    cut = np.array([has_a_cut_side(points) for points in vertices(upright)])
    share = np.bincount(model.labels_, cut) / np.bincount(model.labels_)
    # The three narrow clusters are mostly halves, and the two wide ones mostly whole.
    by_width = model.cluster_centers_[:, 5].argsort()
    assert share[by_width].round(2).tolist() == [0.77, 0.75, 0.8, 0.09, 0.36]


def test_the_seven_sibling_pairs():
    classes = fc.sketches.read(sorted(data_path("sketches/points").iterdir())).by_word()
    densities = [fc.sketches.density(drawings) for drawings in classes.values()]
    assert np.shape(densities) == (30, 256, 256)
    np.testing.assert_allclose(np.sum(densities, axis=(1, 2)), 1, rtol=1e-12)
    tree, words = fc.sketches.compare(densities), list(classes)
    pairs = {(words[int(a)], words[int(b)]): round(h, 3) for a, b, h, _ in tree[tree[:, 3] == 2]}
    assert {pair: pairs.get(pair) for pair in SIBLINGS} == SIBLINGS


def test_the_example(tmp_path, monkeypatch, capsys, plt):
    classes = {"melon": arcs(30, 0.5) + arcs(30, 1), "ring": arcs(60, 1), "hoop": arcs(60, 1, 1)}
    files = [write_ndjson(tmp_path / f"{word}.ndjson", shapes) for word, shapes in classes.items()]
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path / "out"), *map(str, files)])
    runpy.run_path(Path(__file__).parents[2] / "examples/cluster_sketches.py")
    sizes, pair = capsys.readouterr().out.splitlines()
    assert sum(map(int, sizes.split()[2:])) == 60
    assert pair.startswith("ring and hoop pair up")
    for name in ("overlay", "pairs", "densities", "dendrogram"):
        with Image.open(tmp_path / f"out/{name}.png") as picture:
            assert np.asarray(picture.convert("L")).std() > 5
