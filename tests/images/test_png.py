"""The batch decoder against `read`, which opens each file with Pillow."""

import struct
import zlib

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image

from fastclust.images import load, read
from fastclust.images._png import decode_batch

KINDS = {"1": (1, 0, 1), "L": (8, 0, 1), "RGB": (8, 2, 3), "LA": (8, 4, 2), "RGBA": (8, 6, 4)}


def chunk(kind, body):
    return struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))


def random_png(rng, mode, width=11, height=4, extra=b""):
    """Random bytes under a random filter on every line, the first included."""
    depth, kind, channels = KINDS[mode]
    lines = rng.integers(0, 256, (height, 1 + -(-width * depth * channels // 8)), dtype=np.uint8)
    lines[:, 0] %= 5
    stream = zlib.compress(lines.tobytes())
    return b"".join(
        [
            b"\x89PNG\r\n\x1a\n",
            chunk(b"IHDR", struct.pack(">IIBB3x", width, height, depth, kind)),
            extra,
            chunk(b"IDAT", stream[:9]),
            chunk(b"IDAT", stream[9:]),
            chunk(b"IEND", b""),
        ]
    )


def write(folder, contents):
    for at, content in enumerate(contents):
        (folder / f"{at}.png").write_bytes(content)
    return [str(folder / f"{at}.png") for at in range(len(contents))]


@pytest.mark.parametrize("mode", KINDS)
@pytest.mark.parametrize(("width", "height"), [(1, 1), (11, 4), (16, 3)])
def test_every_filter_and_kind(tmp_path, mode, width, height):
    rng, resolution = np.random.default_rng(0), chunk(b"pHYs", bytes(9))
    paths = write(tmp_path, [random_png(rng, mode, width, height, resolution) for _ in range(30)])
    want = np.stack([read(path) for path in paths])
    assert_array_equal(decode_batch(paths), want, strict=True)
    assert_array_equal(load(paths).images, want, strict=True)
    assert_array_equal(load(paths, mode="grey").images, [read(p, mode="grey") for p in paths])


def test_chunks_that_change_the_picture_are_left_to_pillow(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 3
    for extra in (chunk(b"eXIf", exif.tobytes()[6:]), chunk(b"tRNS", b"\0\0")):
        rng = np.random.default_rng(0)
        paths = write(tmp_path, [random_png(rng, "1"), random_png(rng, "1", extra=extra)] * 8)
        assert decode_batch(paths) is None
        assert_array_equal(load(paths).images, [read(path) for path in paths])


def test_any_damage_is_declined(tmp_path):
    good = random_png(np.random.default_rng(0), "L")
    for at in range(len(good)):
        for bad in (good[:at], good[:at] + bytes([good[at] ^ 4]) + good[at + 1 :]):
            paths = write(tmp_path, [good, bad])
            assert decode_batch(paths) is None
            assert decode_batch(paths[1:]) is None
