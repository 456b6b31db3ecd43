"""The silhouette."""

from collections.abc import Callable
from functools import partial

import numpy as np
from sklearn import metrics

import fastclust as fc
from benchmarks import data, oracles
from benchmarks.model import Case, Job, Peer, Setup


def _silhouette(load: Callable[[Setup], np.ndarray], setup: Setup) -> Job:
    X = load(setup)
    labels = metrics.pairwise_distances_argmin(X, X[:10])
    peer = Peer(
        "scikit-learn",
        lambda: partial(metrics.silhouette_score, X.astype(np.float64, copy=False), labels),
        partial(oracles.close, rtol=1e-6),
    )
    return Job(
        X.shape,
        lambda: fc.silhouette_score(X, labels),
        lambda score: oracles.close(score, oracles.silhouette(X, labels), atol=1e-9),
        [peer],
    )


_POINTS = partial(_silhouette, lambda setup: data.blobs(setup.rows(20_000), 3, 10))
_FLOATS = partial(_silhouette, lambda setup: data.digits(setup, 10_000) / 255)
_BYTES = partial(_silhouette, lambda setup: data.digits(setup, 10_000))

CASES = [
    Case("silhouette-3d", "Silhouette", _POINTS, 15, quick=0.35),
    Case("silhouette-float64", "Silhouette, float64 digits", _FLOATS, 1.5, quick=0.4),
    Case("silhouette-uint8", "Silhouette, uint8 digits", _BYTES, 5, quick=0.4),
]
