from typing import Any

import numpy as np
from numpy.typing import NDArray

def pack_dense(array: NDArray[Any], out: NDArray[Any], lossless: bool) -> bool: ...
def pack_sparse(
    indptr: NDArray[Any],
    indices: NDArray[Any],
    nonzero: NDArray[np.uint8],
    words: NDArray[np.uint32],
) -> None: ...
def mirror_bytes(words: NDArray[np.uint32]) -> None: ...
