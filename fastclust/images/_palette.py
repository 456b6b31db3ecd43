"""Colours in which to draw segments."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust.images._pixels import to_bytes

# Indigo through teal to yellow. Lightness rises all the way, so the order survives a grey print.
_RAMP = np.array([(22, 16, 48), (62, 72, 150), (30, 150, 150), (140, 205, 90), (255, 232, 80)])


def palette(centers: NDArray[Any], white: float) -> NDArray[np.uint8]:
    """RGB centres in their own colours; others, which would be hard to tell apart, on a ramp."""
    if centers.shape[1:] == (3,) and centers.min() >= 0:
        return to_bytes(centers, white)
    at = np.linspace(0, len(_RAMP) - 1, len(centers))
    channels = [np.interp(at, np.arange(len(_RAMP)), levels) for levels in _RAMP.T]
    return np.rint(np.column_stack(channels)).astype(np.uint8)
