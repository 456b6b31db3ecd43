"""What a drawn case is, and the array that it describes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from benchmarks import data
from benchmarks.model import Job, Setup

DTYPES = ("bool", "uint8", "uint16", "int64", "float32", "float64")
DENSE = ("C", "Fortran", "strided", "DataFrame")
KINDS = ("clustered", "uniform", "sorted", "duplicated", "real")
BOOLEAN = ("jaccard", "hamming", "dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule")
REAL = ("euclidean", "sqeuclidean", "cityblock", "cosine", "correlation")
# Euclidean is most of what users ask for; chebyshev stands for the metrics left to SciPy.
METRICS = (*BOOLEAN, *REAL, *["euclidean"] * 3, "chebyshev")
_PEAKS = {"uint8": 255, "uint16": 65_535, "int64": 1_000_000}


@dataclass(frozen=True)
class Draw:
    """One point in the space of calls."""

    seed: int
    index: int
    subject: str
    n: int
    d: int
    k: int
    dtype: str
    layout: str
    kind: str
    metric: str
    method: str
    simd: str

    @property
    def id(self) -> str:
        return f"{self.seed}:{self.index}"

    @property
    def tie_free(self) -> bool:
        return self.dtype.startswith("float") and self.kind not in ("duplicated", "real")

    def rng(self) -> np.random.Generator:
        return np.random.default_rng([self.seed, self.index])


@dataclass(frozen=True)
class Subject:
    """A public function or command, and the range of what may be drawn for it.

    ``cost`` is a rough guess at the seconds that the slowest library needs. It caps the sizes, and
    its growth with ``n`` is the job's. Memory may grow as ``n ** memory_power``.
    """

    name: str
    build: Callable[[Draw, Setup], Job]
    cost: Callable[[Draw], float]
    memory_power: int = 1
    metrics: Sequence[str] = ("",)
    methods: Sequence[str] = ("",)
    dtypes: Sequence[str] = DTYPES
    layouts: Sequence[str] = DENSE
    kinds: Sequence[str] = KINDS
    columns: tuple[int, int] = (1, 100_000)
    most_k: int = 1_000  # 0 where there is no k
    weight: int = 1  # its draws in one pass over the subjects


def _unit_values(draw: Draw) -> np.ndarray:
    n, d, rng = draw.n, draw.d, draw.rng()
    if draw.kind == "real":  # runs of a photograph's pixels, from anywhere in it
        values = np.asarray(data.photo()).ravel()
        starts = 3 * rng.integers((len(values) - d) // 3, size=n)
        return np.lib.stride_tricks.sliding_window_view(values, d)[starts] / 255
    if draw.kind == "duplicated":
        distinct = max(n // 50, min(2 * draw.k, n), 5)
        return rng.random((distinct, d))[rng.integers(distinct, size=n)]
    X = rng.random((n, d))
    if draw.kind == "clustered":
        k = max(draw.k, 5)
        return 0.2 * X + 0.8 * rng.random((k, d))[rng.integers(k, size=n)]
    return X[np.argsort(X[:, 0])] if draw.kind == "sorted" else X


def values(draw: Draw) -> np.ndarray:
    """The drawn rows, C-contiguous, in the drawn type."""
    X = _unit_values(draw)
    if draw.layout == "CSR":
        X[X < 0.7] = 0
    if draw.dtype == "bool" or draw.metric in BOOLEAN:
        return (X > 0.5).astype(draw.dtype)
    return (X * _PEAKS.get(draw.dtype, 1)).astype(draw.dtype)


def laid_out(X: np.ndarray, layout: str) -> Any:
    if layout == "DataFrame":
        import pandas

        return pandas.DataFrame(X)
    if layout == "strided":
        return np.repeat(X, 2, axis=-1)[..., ::2]
    if layout == "CSR":
        return sparse.csr_matrix(X)
    return np.asfortranarray(X) if layout == "Fortran" else X


def labels(draw: Draw) -> np.ndarray:
    """A label for every row, each of the k being used."""
    return draw.rng().permutation(draw.n) % draw.k
