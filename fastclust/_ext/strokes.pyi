import numpy as np
from numpy.typing import NDArray

def draw(
    pixels: NDArray[np.uint16],
    starts: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    size: int,
    width: int,
    words: NDArray[np.uint32],
) -> None: ...
