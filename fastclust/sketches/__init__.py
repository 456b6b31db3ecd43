"""Line drawings, such as those of Quick, Draw!, as features that can be clustered."""

from fastclust.sketches._collection import Sketches
from fastclust.sketches._geometry import SIDE_HITS, normalize, rotate, side_hits
from fastclust.sketches._grid import compare, density, rasterize
from fastclust.sketches._read import read

__all__ = [
    "SIDE_HITS",
    "Sketches",
    "compare",
    "density",
    "normalize",
    "rasterize",
    "read",
    "rotate",
    "side_hits",
]
