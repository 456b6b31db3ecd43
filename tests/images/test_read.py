import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from fastclust.images import read

GREY = np.random.default_rng(0).integers(0, 256, (6, 9), dtype=np.uint8)
RGB = np.random.default_rng(1).integers(0, 256, (6, 9, 3), dtype=np.uint8)
INK = GREY < 80


def saved(tmp_path, image, name="a.png", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(tmp_path / name, **options)
    return tmp_path / name


@pytest.mark.parametrize("suffix", ["png", "PNG", "tif", "bmp", "ppm", "tga"])
@pytest.mark.parametrize("pixels", [GREY, RGB], ids=["grey", "rgb"])
def test_lossless_formats_come_back_as_saved(tmp_path, suffix, pixels):
    got = read(saved(tmp_path, pixels, f"a.{suffix}"))
    assert_array_equal(got, pixels, strict=True)
    assert got.flags.writeable


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L", "RGB"])
def test_ink_on_a_transparent_background_is_laid_on_white(tmp_path, mode):
    if mode.endswith("A"):
        image, options = Image.new(mode, (9, 6)), {}
        image.putalpha(Image.fromarray(INK.astype(np.uint8) * 255))
    else:
        image = Image.fromarray((~INK).astype(np.uint8)).convert(mode)
        options = {"transparency": (1, 1, 1) if mode == "RGB" else 1}
    got = read(saved(tmp_path, image, **options), mode="grey")
    assert_array_equal(got, np.where(INK, 0, 255))


def test_half_transparent_colour_is_blended(tmp_path):
    got = read(saved(tmp_path, Image.new("RGBA", (2, 2), (255, 0, 0, 128))))
    assert got[0, 0].tolist() == [255, 127, 127]


@pytest.mark.parametrize(
    ("dtype", "name"),
    [("<u2", "a.png"), ("<u2", "a.tif"), (">u2", "a.tif"), ("i4", "a.tif"), ("f4", "a.tif")],
)
def test_deep_grey_keeps_its_range(tmp_path, dtype, name):
    pixels = (GREY * 256.5).astype(dtype)
    native = pixels.astype(pixels.dtype.newbyteorder("="))
    assert_array_equal(read(saved(tmp_path, pixels, name)), native, strict=True)


def test_16_bit_pgm_is_uint16(tmp_path):
    pixels = GREY.astype(np.uint16) * 257
    (tmp_path / "a.pgm").write_bytes(b"P5 9 6 65535\n" + pixels.astype(">u2").tobytes())
    assert_array_equal(read(tmp_path / "a.pgm"), pixels, strict=True)


@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, -1)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.jpg", {"quality": 100}),
        ("a.png", {}),
        ("a.tif", {}),
        ("a.tif", {"compression": "tiff_lzw"}),
    ],
)
def test_exif_rotation_is_applied(tmp_path, orientation, turns, name, options):
    upright = np.kron(GREY, np.ones((8, 8), np.uint8))  # flat blocks survive JPEG
    exif = Image.Exif()
    exif[0x0112] = orientation
    path = saved(tmp_path, np.rot90(upright, turns), name, exif=exif, **options)
    assert_array_equal(read(path), upright)


def test_palette_one_bit_and_cmyk_give_colours(tmp_path):
    colors = RGB.reshape(-1, 3)[:4]
    indexed = Image.fromarray(GREY % 4)
    indexed.putpalette(colors.tobytes())
    assert_array_equal(read(saved(tmp_path, indexed)), colors[GREY % 4])
    assert_array_equal(read(saved(tmp_path, INK)), INK * np.uint8(255), strict=True)
    assert_array_equal(read(saved(tmp_path, Image.fromarray(RGB).convert("CMYK"), "a.tif")), RGB)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png"])
def test_several_frames_need_a_choice(tmp_path, name):
    path = saved(tmp_path, GREY, name, save_all=True, append_images=[Image.fromarray(~GREY)])
    with pytest.raises(ValueError, match=f"{name}: it has 2 frames.*frame="):
        read(path)
    assert_array_equal(read(path, frame=0, mode="grey"), GREY)
    assert_array_equal(read(path, frame=1, mode="grey"), ~GREY)
    with pytest.raises(ValueError, match="from 0 to 1"):
        read(path, frame=2)


def test_a_camera_jpeg_with_a_preview_is_one_picture(tmp_path):
    preview = Image.new("RGB", (3, 2))
    path = saved(tmp_path, RGB, "a.jpg", format="MPO", save_all=True, append_images=[preview])
    assert read(path).shape == RGB.shape


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.gif", "a.webp", "a.bmp"])
@pytest.mark.parametrize("share", [0, 0.1, 0.6])
@pytest.mark.filterwarnings("ignore:Corrupt EXIF", "ignore:Truncated File")
def test_a_truncated_image_is_named(tmp_path, name, share):
    path = saved(tmp_path, np.tile(RGB, (9, 9, 1)), name)
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])
    with pytest.raises(ValueError, match=f"{name}: .*damaged"):
        read(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="gone"):
        read(tmp_path / "gone.png")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    data = bytearray(saved(tmp_path, GREY).read_bytes())
    data[16:24] = struct.pack(">II", 50_000, 50_000)
    data[29:33] = struct.pack(">I", zlib.crc32(data[12:29]))
    (tmp_path / "a.png").write_bytes(data)
    with pytest.raises(ValueError, match=r"a\.png: .*limit of 178,956,970"):
        read(tmp_path / "a.png")


def test_the_limit_covers_arrays_and_matrices(tmp_path, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    np.save(tmp_path / "a.npy", GREY)
    np.savetxt(tmp_path / "a.csv", GREY, delimiter=",")
    for name in ("a.npy", "a.csv"):
        with pytest.raises(ValueError, match="limit of 20"):
            read(tmp_path / name)


def test_npy_keeps_any_channels(tmp_path):
    cube = np.random.default_rng(0).random((4, 5, 7)).astype(">f4")
    np.save(tmp_path / "a.npy", cube)
    assert_array_equal(read(tmp_path / "a.npy"), cube)
    with pytest.raises(ValueError, match="7 channels"):
        read(tmp_path / "a.npy", mode="grey")


@pytest.mark.parametrize(
    "array", [np.arange(3), np.empty((0, 3)), np.ones((2, 2), complex), np.ones((2, 2), object)]
)
def test_npy_that_is_no_image_is_named(tmp_path, array):
    np.save(tmp_path / "a.npy", array)
    with pytest.raises(ValueError, match=r"a\.npy: "):
        read(tmp_path / "a.npy")


def test_modes(tmp_path):
    path = saved(tmp_path, RGB)
    assert_array_equal(read(path, mode="L"), Image.fromarray(RGB).convert("L"))
    assert_array_equal(read(saved(tmp_path, GREY), mode="RGB"), np.dstack([GREY] * 3))
    with pytest.raises(ValueError, match="mode must be"):
        read(path, mode="HSV")
