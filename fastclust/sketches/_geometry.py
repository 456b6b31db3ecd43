"""Each drawing's position, direction and outline, computed for a whole collection at once."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastclust.sketches._collection import GRID, Sketches, check_sketches, require_room

Values = NDArray[Any]

_SIDE = GRID - 1
_BLOCK_POINTS = 1 << 15  # the temporaries of one block stay in the cache
_BALANCED = 1e-9  # a relative difference below this is rounding, and must not decide a direction


class _Block:
    """The vertices of consecutive drawings, with reductions over each drawing."""

    def __init__(self, xy: Values, offsets: Values) -> None:
        self.x, self.y = np.ascontiguousarray(xy[offsets[0] : offsets[-1]].T, np.float64)
        self.first = offsets[:-1] - offsets[0]
        self.lengths = np.diff(offsets)

    def least(self, values: Values) -> Values:
        return np.minimum.reduceat(values, self.first)

    def greatest(self, values: Values) -> Values:
        return np.maximum.reduceat(values, self.first)

    def mean(self, values: Values) -> Values:
        return np.add.reduceat(values, self.first) / self.lengths

    def spread(self, per_drawing: Values) -> Values:
        return np.repeat(per_drawing, self.lengths)


def _by_blocks(sketches: Sketches, work: Callable[[_Block], Values]) -> Values:
    check_sketches(sketches)
    offsets = sketches.offsets
    require_room(10 * offsets[-1] + 96 * len(sketches))
    cuts = np.unique(np.searchsorted(offsets, np.arange(_BLOCK_POINTS, offsets[-1], _BLOCK_POINTS)))
    ends = zip([0, *cuts], [*cuts, len(sketches)], strict=True)
    return np.concatenate([work(_Block(sketches.xy, offsets[a : b + 1])) for a, b in ends])


def _fit(block: _Block, x: Values, y: Values, center: bool = False) -> Values:
    """Shift each drawing to the origin, scale its longer side to the grid, and round."""
    axes = [values - block.spread(block.least(values)) for values in (x, y)]
    sides = [block.greatest(values) for values in axes]
    longer = np.maximum(*sides)
    longer[longer == 0] = 1
    divisor = block.spread(longer)
    xy = np.empty((len(x), 2), np.int16)
    for column, (values, side) in enumerate(zip(axes, sides, strict=True)):
        if center:
            values += block.spread((longer - side) / 2)
        xy[:, column] = np.rint(values / divisor * _SIDE)
    return xy


def normalize(sketches: Sketches, *, center: bool = False) -> Sketches:
    """Fit every drawing to the 256 x 256 grid, as Quick, Draw!'s simplified drawings are.

    Each is shifted to the origin, scaled so that its longer side is 255, and rounded.

    Parameters
    ----------
    sketches : Sketches
    center : bool
        Put each drawing in the middle of the grid, rather than against its top and left.

    Returns
    -------
    Sketches
    """
    xy = _by_blocks(sketches, lambda block: _fit(block, block.x, block.y, center))
    return replace(sketches, xy=xy)


def _heavy_end_first(block: _Block, centred: Values) -> Values:
    """Mirror the drawings whose mean lies beyond the middle of their range on this axis."""
    low, high = block.least(centred), block.greatest(centred)
    lean = low + high
    balanced = np.abs(lean) <= _BALANCED * (high - low)
    lean[balanced] = -centred[block.first[balanced]]
    return centred * block.spread(np.where(lean < 0, -1.0, 1.0))


def _rotate(block: _Block) -> Values:
    # Measuring from the first vertex keeps a dot exactly zero, wherever it lies.
    x, y = (values - block.spread(values[block.first]) for values in (block.x, block.y))
    x, y = (values - block.spread(block.mean(values)) for values in (x, y))
    xx, yy, xy = block.mean(x * x), block.mean(y * y), block.mean(x * y)
    # The leading eigenvector of [[xx, xy], [xy, yy]] lies at this angle to the x axis.
    angle = np.arctan2(2 * xy, xx - yy) / 2
    angle[np.hypot(2 * xy, xx - yy) <= _BALANCED * (xx + yy)] = np.pi / 2
    cos, sin = block.spread(np.cos(angle)), block.spread(np.sin(angle))
    across, along = (_heavy_end_first(block, v) for v in (x * sin - y * cos, x * cos + y * sin))
    fitted = _fit(block, across, along)
    down = fitted[:, 1]
    top_heavy = block.mean(down.astype(np.float64)) < _SIDE / 2
    np.subtract(_SIDE, down, out=down, where=block.spread(top_heavy))
    return fitted


def rotate(sketches: Sketches) -> Sketches:
    """Turn every drawing upright, so that drawings of a long thing line up.

    The first principal component of a drawing's vertices becomes vertical. The drawing is shifted
    to the origin, scaled so that its longer side is 255, rounded, and flipped vertically if its
    mean y is under 127.5.

    Parameters
    ----------
    sketches : Sketches

    Returns
    -------
    Sketches

    Notes
    -----
    Principal components have no sign. Each is pointed so that, before the flip, the mean vertex
    lies in the lower half of the drawing's range on that axis; if the mean is in the very middle,
    so that the first vertex does. The heavy side thus ends up on the left and at the bottom.
    A drawing that spreads equally in all directions is not turned.
    """
    return replace(sketches, xy=_by_blocks(sketches, _rotate))


def _side_hits(block: _Block) -> Values:
    x, y = block.x, block.y
    left, right, top, bottom = block.least(x), block.greatest(x), block.least(y), block.greatest(y)
    last_x = [block.greatest(np.where(y == block.spread(at), x, -np.inf)) for at in (bottom, top)]
    first_y = [block.least(np.where(x == block.spread(at), y, np.inf)) for at in (right, left)]
    return np.column_stack([*last_x, *first_y, bottom - top, right - left])


def side_hits(sketches: Sketches) -> NDArray[np.float64]:
    """Where each drawing touches the sides of its bounding box, and the size of that box.

    Parameters
    ----------
    sketches : Sketches

    Returns
    -------
    ndarray, shape (n_drawings, 6)
        The largest x at the greatest y, the largest x at the least y, the least y at the greatest
        x, the least y at the least x, the height and the width. `SIDE_HITS` names the columns.
    """
    return _by_blocks(sketches, _side_hits)


SIDE_HITS = ("bottom x", "top x", "right y", "left y", "height", "width")
