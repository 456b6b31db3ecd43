from typing import Any

import numpy as np
from numpy.typing import NDArray

RECIPES: dict[str, dict[str, tuple[int, int]]]

class Operand:
    array: NDArray[Any]
    index: NDArray[np.int64] | None
    n: int
    def __init__(
        self,
        array: NDArray[Any],
        form: str,
        metric: str,
        width: float,
        index: NDArray[np.int64] | None = None,
    ) -> None: ...
    def norms(self) -> NDArray[np.float64]: ...
