"""Reading a folder of images."""

from functools import partial

import numpy as np
from PIL import Image

import fastclust as fc
from benchmarks import data, oracles, peers
from benchmarks.model import Case, Job, Peer, Setup


def _same_pixels(got: np.ndarray, want: np.ndarray) -> None:
    oracles.equal(got.reshape(len(got), -1), want.reshape(len(want), -1))


def _load(setup: Setup) -> Job:
    images, folder = data.digits(setup, 10_000).reshape(-1, 28, 28), data.folder(setup)
    for i, image in enumerate(images):
        Image.fromarray(image).save(folder / f"{i:06}.png")
    return Job(
        images.shape,
        lambda: fc.images.load(folder).pixels,
        partial(_same_pixels, want=images),
        [Peer("pillow loop", partial(peers.pillow_loop, folder), _same_pixels)],
    )


CASES = [Case("load-pngs", "Digit PNGs to an array", _load, 1.5, quick=0.3)]
