import numpy as np
import pytest

import fastclust as fc


def pictures(ax):
    return [np.asarray(image.get_array()) for image in ax.images]


@pytest.mark.parametrize("flat", [False, True])
@pytest.mark.parametrize("shape", [(4, 6), (4, 6, 3)])
def test_each_row_is_the_mean_and_the_nearest_members(shape, flat):
    images = np.random.default_rng(0).integers(0, 256, (22, *shape), np.uint8)
    labels = np.array([5] * 20 + [2] * 2)
    given = images.reshape(22, -1) if flat else images
    ax = fc.plot.contact_sheet(given, labels, range(22), members=3, shape=shape if flat else None)
    expected, names = [], []
    for label in (2, 5):
        mean = images[labels == label].mean(axis=0)
        rows = np.flatnonzero(labels == label)
        rows = sorted(rows, key=lambda row, mean=mean: ((images[row] - mean) ** 2).sum())[:3]
        expected += [mean, *images[rows]]
        names += map(str, rows)
    np.testing.assert_allclose(pictures(ax), np.array(expected) / 255)
    assert [text.get_text() for text in ax.texts] == names


@pytest.mark.parametrize("pack", [np.asarray, fc.pack_bits])
def test_a_typical_mask_is_neither_blank_nor_a_scribble(pack):
    masks = np.zeros((12, 400, 400), bool)  # more than one block
    masks[0] = True
    masks[np.arange(2, 12), np.arange(10) // 2 * 50] = True
    ax = fc.plot.contact_sheet(pack(masks.reshape(12, -1)), [0] * 12, range(12), members=2)
    assert [text.get_text() for text in ax.texts] == ["2", "3"]
    # A line one pixel thick is still black in the thumbnail.
    assert pictures(ax)[1].mean(axis=1).tolist() == [0] + [1] * 99


@pytest.mark.parametrize("values", [np.uint16([0, 1000, 4000]), np.float32([-2, -1, 2])])
def test_deep_images_share_one_scale(values):
    ax = fc.plot.contact_sheet(np.repeat(values, 4).reshape(3, 4), [0, 1, 2])
    assert [picture[0, 0] for picture in pictures(ax)] == [0, 0, 0.25, 0.25, 1, 1]


@pytest.mark.parametrize(("dtype", "shade"), [(bool, 1), (float, 0)])
def test_blank_images(dtype, shade):
    ax = fc.plot.contact_sheet(np.zeros((2, 3, 3), dtype), [0, 0])
    assert (np.array(pictures(ax)) == shade).all()


def test_too_many_clusters_are_said_to_be_left_out():
    ax = fc.plot.contact_sheet(np.ones((51, 4)), [*range(50), 49], members=1)
    assert ax.get_xlabel() == "the 36 largest of 50 clusters"
    assert ax.get_yticklabels()[-1].get_text() == "cluster 49\n(2)"


@pytest.mark.parametrize(
    ("images", "options", "message"),
    [
        (np.ones((2, 6)), {}, "Give shape="),
        (np.ones((2, 6)), {"shape": (2, 2)}, "Give shape="),
        (np.ones((2, 3, 3, 7)), {}, "Give shape="),
        (np.ones(2), {}, "Give shape="),
        (np.ones((2, 0)), {}, "Give shape="),
        (np.ones((3, 4)), {}, "each of the 3 images"),
        (np.full((2, 4), np.nan), {}, "finite"),
        (np.ones((2, 4)), {"members": 0}, "members"),
    ],
)
def test_bad_input(images, options, message):
    with pytest.raises(ValueError, match=message):
        fc.plot.contact_sheet(images, [0, 1], **options)
