import numpy as np
import pytest

import fastclust as fc
from tests.sketches.drawings import arcs, build

DRAWINGS = [[[(0, 0), (255, 9)], [(5, 50), (6, 90), (7, 0)]], [[(80, 80)], [(90, 9), (90, 9)]]]


def test_overlay_lifts_the_pen_and_shows_dots():
    ax = fc.plot.overlay(build(DRAWINGS))
    lines, dots = ax.collections
    drawn = [list(map(tuple, stroke)) for stroke in lines.get_segments()]
    assert drawn == [*DRAWINGS[0], *DRAWINGS[1]]
    assert dots.get_offsets().tolist() == [[80, 80], [90, 9]]
    assert ax.yaxis_inverted()


def test_overlay_as_points():
    sketches = build(DRAWINGS)
    (dots,) = fc.plot.overlay(sketches, style="points").collections
    np.testing.assert_array_equal(dots.get_offsets(), sketches.xy)


def test_overlay_has_a_panel_per_cluster_and_a_limit():
    sketches = build(arcs(30, 1))
    axes = fc.plot.overlay(sketches, [4] * 27 + [1] * 3, limit=10)
    assert [ax.get_title() for ax in axes] == ["cluster 1 (3)", "cluster 4 (27)"]
    assert [len(ax.collections[0].get_segments()) for ax in axes] == [3, 10]
    assert fc.plot.overlay(sketches, limit=10).get_title() == "10 of 30 drawings"


@pytest.mark.parametrize("stroke", [[(-50, 900), (4, 4)], [(0.1, 0.2), (0.3, 0.4)], [(0, 0)]])
def test_overlay_frames_any_coordinates(stroke):
    low, high = fc.plot.overlay(build([[stroke]])).get_xlim()
    assert low < np.min(stroke) <= np.max(stroke) < high
    assert high - low <= max(2, 1.1 * np.ptp(stroke))


def test_bad_overlays():
    with pytest.raises(ValueError, match="style"):
        fc.plot.overlay(build(DRAWINGS), style="dots")
    with pytest.raises(ValueError, match="no drawings"):
        fc.plot.overlay(build(DRAWINGS)[:0])


def test_densities_are_upright_and_scaled_to_their_peaks():
    maps = {"low": np.array([[0, 1], [2, 4]]) / 7, "none": np.zeros((2, 2))}
    axes = fc.plot.density(maps)
    assert [ax.get_title() for ax in axes] == ["low", "none"]
    assert axes[0].images[0].get_array().tolist() == [[0, 0.25], [0.5, 1]]
    assert axes[0].yaxis_inverted()
    assert len(fc.plot.density(maps["low"])) == 1
