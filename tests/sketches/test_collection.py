import pickle
from dataclasses import replace

import numpy as np
import pytest

from fastclust.sketches import Sketches, density, normalize, rasterize, rotate, side_hits
from tests.sketches.drawings import as_lists, build

DRAWINGS = [[[(5, 5)]], [[(0, 0), (9, 9)], [(3, 4)]], [[(1, 2), (3, 4), (5, 6)]]]


@pytest.fixture
def three():
    return build(DRAWINGS, words=["b", "a", "b"], ids=[7, 8, 9])


@pytest.mark.parametrize(
    ("key", "rows"),
    [
        (1, [1]),
        (np.int8(-1), [2]),
        (slice(None, None, -2), [2, 0]),
        ([1, 1, 0], [1, 1, 0]),
        (np.array([True, False, True]), [0, 2]),
        ([], []),
    ],
)
def test_indexing_keeps_strokes_words_and_ids_together(three, key, rows):
    chosen = three[key]
    assert as_lists(chosen) == [DRAWINGS[row] for row in rows]
    assert chosen.words.tolist() == ["bab"[row] for row in rows]
    assert chosen.ids.tolist() == ["789"[row] for row in rows]


@pytest.mark.parametrize("key", [3, [[0]], (0, 1), 0.5, [True]])
def test_bad_indices(three, key):
    with pytest.raises(IndexError):
        three[key]


def test_by_word_and_concatenate(three):
    parts = three.by_word()
    assert list(parts) == ["b", "a"]
    joined = Sketches.concatenate(parts.values())
    assert as_lists(joined) == [DRAWINGS[0], DRAWINGS[2], DRAWINGS[1]]
    assert joined.ids.tolist() == ["7", "9", "8"]


def test_without_stroke_offsets_a_drawing_is_one_stroke():
    sketches = Sketches.from_points([[9, 9], [0, 0], [255, 40]], [0, 1, 3])
    assert as_lists(sketches) == [[[(9, 9)]], [[(0, 0), (255, 40)]]]
    assert repr(sketches) == "<Sketches: 2 drawings, 2 strokes, 3 points>"


def test_pickling(three):
    assert as_lists(pickle.loads(pickle.dumps(three))) == DRAWINGS


@pytest.mark.parametrize(
    ("xy", "offsets", "options", "message"),
    [
        ([1, 2], [0, 2], {}, r"shape \(n_points, 2\)"),
        ([[1, 2]], [0], {}, "from 0 to len"),
        ([[1, 2]], [], {}, "array of integers"),
        ([[1, 2]], [0.0, 1.0], {}, "array of integers"),
        ([[1, 2]], np.array([0, 5, 1], np.uint8), {}, "must not decrease"),
        ([[1, 2]], [0, 1, 1], {}, "drawing 1 without points"),
        ([[1, 2], [np.nan, 2]], [0, 2], {}, "row 1"),
        ([[1e300, 2]], [0, 1], {}, "row 0"),
        ([["a", "b"]], [0, 1], {}, "real numbers"),
        ([[1, 2]], [0, 1], {"stroke_offsets": [0, 4]}, "stroke_offsets"),
        ([[1, 2]], [0, 1], {"words": ["a", "b"]}, "words has 2 entries for 1"),
    ],
)
def test_bad_points(xy, offsets, options, message):
    with pytest.raises(ValueError, match=message):
        Sketches.from_points(xy, offsets, **options)


@pytest.mark.parametrize("function", [normalize, rotate, side_hits, density, rasterize])
def test_functions_refuse_what_is_not_a_sound_collection(three, function):
    with pytest.raises(TypeError, match="from_points"):
        function(three.xy)
    with pytest.raises(ValueError, match="shape"):
        function(replace(three, xy=three.xy[:2]))
    with pytest.raises(ValueError, match="must not decrease"):
        function(replace(three, offsets=np.array([0, 10**9, 4, 7])))


@pytest.mark.parametrize("dtype", ["u1", ">i4", "i8", "f2", "f4", "f8"])
def test_any_dtype_and_layout_gives_the_same_and_is_left_alone(dtype):
    reference = Sketches.from_points(np.random.default_rng(0).integers(0, 256, (30, 2)), [0, 9, 30])
    xy = np.asfortranarray(reference.xy.astype(dtype))
    xy.flags.writeable = False
    other = Sketches.from_points(xy, reference.offsets.astype(np.uint16))
    for function in (side_hits, density, rasterize, lambda sketches: rotate(sketches).xy):
        np.testing.assert_array_equal(function(other), function(reference))


def test_an_empty_selection_gives_empty_results(three):
    none = three[:0]
    assert len(rotate(none)) == 0
    assert side_hits(none).shape == (0, 6)
    assert rasterize(none, 8).shape == (0, 64)
    with pytest.raises(ValueError, match="no drawings"):
        density(none)
