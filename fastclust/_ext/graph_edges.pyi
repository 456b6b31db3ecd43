import numpy as np
from numpy.typing import NDArray

_Floats = NDArray[np.float64]

def by_renewal(
    ends: NDArray[np.int64],
    lengths: _Floats,
    weights: _Floats,
    average: bool,
    Z: _Floats,
    room: int,
) -> bool: ...
def by_handover(
    ends: NDArray[np.int64], lengths: _Floats, weights: _Floats, average: bool, Z: _Floats
) -> None: ...
def single(ends: NDArray[np.int64], lengths: _Floats, Z: _Floats) -> None: ...
