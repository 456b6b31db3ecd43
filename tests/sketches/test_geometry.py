import numpy as np
import pytest
from hypothesis import given, settings

from fastclust.sketches import Sketches, normalize, rotate, side_hits
from tests.sketches.drawings import as_lists, build, collections, vertices

seeded = settings(derandomize=True, deadline=None, max_examples=100)


def rotations(points):
    """The recipe by SVD, for each sign of the second component and then of the first."""
    centred = points - points.mean(axis=0)
    scores = centred @ np.linalg.svd(centred, full_matrices=False)[2][::-1].T
    results = []
    for signs in ([1, 1], [1, -1], [-1, 1], [-1, -1]):
        xy = scores * signs
        xy -= xy.min(axis=0)
        xy = np.rint(xy / xy.max() * 255)
        if xy[:, 1].mean() < 127.5:
            xy[:, 1] = 255 - xy[:, 1]
        results.append(xy)
    return results


def clouds(n, seed=0):
    rng = np.random.default_rng(seed)
    offsets = np.cumsum([0, *rng.integers(3, 60, n)])
    return Sketches.from_points(rng.exponential([30, 80], (offsets[-1], 2)), offsets)


def test_rotation_follows_the_recipe_and_the_sign_rule():
    sketches = clouds(1500)  # more than one block
    for before, after in zip(vertices(sketches), vertices(rotate(sketches)), strict=True):
        assert any(np.array_equal(after, one) for one in rotations(before))
        middle = (after.min(axis=0) + after.max(axis=0)) / 2
        assert after[:, 0].mean() <= middle[0] + 1
        assert after[:, 1].mean() >= middle[1] - 1


@pytest.mark.parametrize("mirror", [1, -1])
@pytest.mark.parametrize("angle", [0.3, np.pi / 2, np.pi, 4.0])
def test_rotation_forgets_direction_side_size_and_place(angle, mirror):
    sketches = clouds(100)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    moved = Sketches.from_points(sketches.xy * [mirror, 1] @ turn * 7 - 1e4, sketches.offsets)
    np.testing.assert_array_equal(rotate(moved).xy, rotate(sketches).xy)


@pytest.mark.parametrize(
    ("stroke", "expected"),
    [
        ([(7, 9)], [(0, 255)]),
        ([(0.1, 0.7)] * 3, [(0, 255)] * 3),
        ([(3, 5), (90, 5)], [(0, 0), (0, 255)]),
        ([(5, 90), (5, 3)], [(0, 0), (0, 255)]),
        ([(0, 0), (10, 30), (50, 150)], [(0, 255), (0, 204), (0, 0)]),
        ([(0, 0), (9, 0), (9, 9), (0, 9)], [(0, 0), (255, 0), (255, 255), (0, 255)]),
    ],
    ids=["dot", "repeated dot", "across", "upwards", "slanted", "square"],
)
def test_rotating_degenerate_drawings(stroke, expected):
    assert as_lists(rotate(build([[stroke]]))) == [[expected]]


@seeded
@given(collections)
def test_a_drawing_rotates_onto_the_grid_whatever_its_neighbours(drawings):
    together = rotate(build(drawings))
    assert as_lists(together) == [as_lists(rotate(build([one])))[0] for one in drawings]
    for before, after in zip(drawings, vertices(together), strict=True):
        assert 0 <= after.min() <= after.max() <= 255
        assert np.ptp(after, axis=0).max() == 255 * (len(set(sum(before, []))) > 1)  # noqa: RUF017


@seeded
@given(collections)
def test_side_hits_equal_their_definition(drawings):
    sketches = build(drawings)
    for points, hits in zip(vertices(sketches), side_hits(sketches), strict=True):
        x, y = points.T
        touches = [x[y == y.max()].max(), x[y == y.min()].max()]
        touches += [y[x == x.max()].min(), y[x == x.min()].min()]
        assert hits.tolist() == [*touches, np.ptp(y), np.ptp(x)]


def test_one_drawing_longer_than_a_block():
    xy = np.column_stack([np.arange(100_001), np.zeros(100_001, int)])
    hits = side_hits(Sketches.from_points(xy, [0, 1, 100_001]))
    assert hits.tolist() == [[0] * 6, [100_000, 100_000, 0, 0, 0, 99_999]]


def test_normalize():
    sketches = build([[[(-10, 500), (990, 700)], [(390, 600)]], [[(3000, 4)]]])
    corner, centre = as_lists(normalize(sketches)), as_lists(normalize(sketches, center=True))
    assert corner == [[[(0, 0), (255, 51)], [(102, 26)]], [[(0, 0)]]]
    assert centre == [[[(0, 102), (255, 153)], [(102, 128)]], [[(128, 128)]]]
