import numpy as np
from numpy.typing import NDArray

def check(Z: NDArray[np.float64]) -> None: ...
def bottom_up(
    Z: NDArray[np.float64], rows: NDArray[np.int64], levels: NDArray[np.float64]
) -> None: ...
def label(
    Z: NDArray[np.float64],
    order: NDArray[np.int64] | None,
    steps: NDArray[np.int64],
    base: int,
    labels: NDArray[np.int64],
) -> None: ...
