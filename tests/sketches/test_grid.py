from fractions import Fraction
from itertools import pairwise
from math import floor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist

import fastclust as fc
from fastclust.sketches import compare, density, rasterize
from tests.machines import machine
from tests.sketches.drawings import arcs, build, collections


def naive_bitmap(drawing, size, width, lines):
    marked = set()
    for stroke in drawing:
        cells = [(x * size // 256, y * size // 256) for x, y in stroke]
        marked.update(cells)
        for a, b in pairwise(cells if lines else []):
            steps = max(abs(b[0] - a[0]), abs(b[1] - a[1]))
            for i in range(1, steps):
                exact = (p + Fraction(i * (q - p), steps) for p, q in zip(a, b, strict=True))
                marked.add(tuple(floor(value + Fraction(1, 2)) for value in exact))
    picture = np.zeros((size, size), bool)
    before, after = (width - 1) // 2, width // 2 + 1
    for x, y in marked:
        picture[max(y - before, 0) : y + after, max(x - before, 0) : x + after] = True
    return picture.ravel()


@settings(derandomize=True, deadline=None, max_examples=120)
@given(collections, st.sampled_from([1, 5, 28, 32, 33, 70, 300]), st.data(), st.booleans())
def test_bitmaps_equal_naive_drawing(drawings, size, data, lines):
    width = min(size, data.draw(st.sampled_from([1, 2, 3, 32, 65])))
    bits = rasterize(build(drawings), size, width=width, lines=lines)
    expected = [naive_bitmap(drawing, size, width, lines) for drawing in drawings]
    # Comparing words covers the padding too.
    np.testing.assert_array_equal(bits.words, fc.pack_bits(expected).words)


def test_dots_lines_and_lifted_pens():
    drawings = [[[(255, 0)]], [[(0, 64), (255, 64)]], [[(0, 0)], [(255, 255)]]]
    rows = ["".join(row) for row in np.where(rasterize(build(drawings), 4).unpack(), "#", ".")]
    assert rows == ["...#............", "....####........", "#..............#"]


def test_the_longest_line_at_the_largest_size():
    picture = rasterize(build([[[(255, 255), (0, 0)]]]), 4096).unpack().reshape(4096, 4096)
    assert picture.sum() == picture.diagonal()[:4081].sum() == 4081


def test_bitmaps_are_the_same_on_any_threads_and_feed_jaccard():
    sketches = build(arcs(400, 0.5))
    results = []
    for threads in (1, 2, 5):
        with machine(fc.info()["simd"], threads):
            results.append(rasterize(sketches, 256, width=5))
    assert all(np.array_equal(other.words, results[0].words) for other in results[1:])
    few = results[0][:5]
    np.testing.assert_array_equal(fc.pdist(few, "jaccard"), pdist(few.unpack(), "jaccard"))


def test_bitmaps_that_cannot_fit_are_refused():
    dots = fc.sketches.Sketches.from_points(np.zeros((10**6, 2), int), np.arange(10**6 + 1))
    with pytest.raises(MemoryError, match=r"2\.1 TB.*smaller size"):
        rasterize(dots, 4096)


def test_density_is_a_gaussian_around_each_vertex_cut_off_by_the_edge():
    points = [(0, 3), (200, 90), (200, 90), (255, 255)]
    offsets = np.arange(256) - np.array(points)[:, :, None]
    bells = np.exp(-(offsets**2) / 128) * (np.abs(offsets) <= 32)
    expected = sum(np.outer(down, across) for across, down in bells)
    np.testing.assert_allclose(density(build([[points]])), expected / expected.sum(), rtol=1e-12)


def test_unsmoothed_density_counts_vertices():
    result = density(build([[[(10, 2), (10, 2), (10.4, 1.6)]], [[(255, 0)]]]), sigma=0)
    assert (result[2, 10], result[0, 255], result.sum()) == (0.75, 0.25, 1)


@pytest.mark.parametrize("function", [density, rasterize])
@pytest.mark.parametrize("stray", [-1, 256, np.nan])
def test_points_off_the_grid_are_named(function, stray):
    sketches = build([[[(0.0, 0), (1, 1)]], [[(5, 5)]]])
    sketches.xy[2, 1] = stray
    with pytest.raises(ValueError, match=r"drawing 1 .*normalize"):
        function(sketches)


@pytest.mark.parametrize(
    ("function", "name", "value"),
    [(rasterize, "size", value) for value in (0, 4097, 2.5)]
    + [(rasterize, "width", value) for value in (0, 33)]
    + [(density, "sigma", value) for value in (-1, np.nan, 1e9, "8")],
)
def test_bad_options(function, name, value):
    with pytest.raises(ValueError, match=name):
        function(build([[[(1, 1)]]]), **{name: value})


@pytest.mark.parametrize("method", ["complete", "average"])
def test_compare_equals_scipy(method):
    maps = {seed: density(build(arcs(3, 0.3, seed))) for seed in range(6)}
    logs = [np.log(one + 1e-12).ravel() for one in maps.values()]
    expected = hierarchy.linkage(logs, method, "correlation")
    np.testing.assert_allclose(compare(maps, method), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("densities", "message"),
    [
        ([np.eye(3)], "two classes"),
        ([], "one shape"),
        ([np.eye(3), np.eye(4)], "one shape"),
        ([np.eye(3), -np.eye(3)], "not negative"),
        ([np.eye(3), np.full((3, 3), np.nan)], "finite"),
    ],
)
def test_bad_densities(densities, message):
    with pytest.raises(ValueError, match=message):
        compare(densities)
