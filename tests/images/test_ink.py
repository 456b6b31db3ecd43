import numpy as np
import pytest
from numpy.testing import assert_array_equal

from fastclust.images import find_frame, ink_mask


def plot(thickness=1):
    image = np.full((60, 80, 3), 255, np.uint8)
    image[11 - thickness : 50 + thickness, 21 - thickness : 70 + thickness] = 0
    image[11:50, 21:70] = 255
    image[2:6, 30:50] = 0  # a title
    image[30] = (0, 0, 255)  # ink right across the frame
    return image


@pytest.mark.parametrize("thickness", [1, 3])
def test_frame_is_the_innermost_of_each_line(thickness):
    frame = find_frame(plot(thickness))
    assert frame == (10, 50, 20, 70)
    assert frame.interior() == np.s_[11:50, 21:70]
    assert frame.interior(4) == np.s_[15:46, 25:66]


def test_frame_ignores_grid_lines_and_scale():
    image = plot()[..., 2]
    image[20, 20:70] = image[10:50, 40] = 0
    for version in (image, image / 255, image.astype(np.uint16) * 257, image.astype(int)):
        assert find_frame(version) == (10, 50, 20, 70)


def test_no_frame_is_an_error():
    open_axes = plot()
    open_axes[10] = 255
    for image in (open_axes, np.zeros((9, 9)), np.ones((9, 9)), np.eye(9)):
        with pytest.raises(ValueError, match="no frame"):
            find_frame(image)


def test_an_inset_must_leave_something():
    assert plot()[find_frame(plot()).interior(19)].shape[0] == 1
    with pytest.raises(ValueError, match="inset"):
        find_frame(plot()).interior(20)


@pytest.mark.parametrize("tolerance", [0, 1, 60, 255])
@pytest.mark.parametrize("color", [(0, 0, 255), (120, 3, 250)])
def test_mask_is_every_channel_within_the_tolerance(color, tolerance):
    rng = np.random.default_rng(0)
    image = (color + rng.choice([-200, -61, -60, -1, 0, 0, 1, 60, 61], (40, 40, 3))).clip(0, 255)
    want = (abs(image - color) <= tolerance).all(axis=2)
    assert want.any()
    for version in (image.astype(np.uint8), image / 255, image.astype(np.uint16) * 257):
        assert_array_equal(ink_mask(version, color, tolerance=tolerance), want, strict=True)


def test_colour_names_and_shades():
    assert ink_mask(plot(), "Blue").sum() == ink_mask(plot(), "#0000ff").sum() == 80
    grey = np.array([[0, 127, 128, 255]], np.uint8)
    assert ink_mask(grey).tolist() == [[True, True, False, False]]
    assert ink_mask(grey, "light").tolist() == [[False, False, True, True]]
    assert ink_mask(grey, "black").tolist() == [[True, False, False, False]]
    assert not ink_mask(grey, "blue").any()


@pytest.mark.parametrize("color", ["bleu", (0, 0), (0, 0, 256), (0, 0, 0.5), None])
def test_unknown_colours_are_refused(color):
    with pytest.raises(ValueError, match="ink colour"):
        ink_mask(plot(), color)
