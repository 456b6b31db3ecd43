"""How each optional library is called. Every function prepares, and returns the call to time."""

from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
from PIL import Image
from sklearn import cluster, neighbors

from benchmarks.model import Call


def numkong_pairs(X: np.ndarray, metric: str) -> Call:
    """One triangle of a square matrix, on every core, from bits that are packed already."""
    import numkong

    threads: dict[str, Any] = {"threads": joblib.cpu_count()}  # works, though not in its stubs
    if metric == "jaccard":
        packed = np.packbits(X, axis=1)
        return partial(numkong.jaccards_symmetric, packed, dtype="uint1", **threads)
    return partial(numkong.euclideans_symmetric, X, **threads)


def faiss_hamming(X: np.ndarray, k: int) -> Call:
    """Counts of differing bits. One more neighbour is sought, since each row finds itself."""
    import faiss

    packed = np.packbits(X, axis=1)

    def search() -> np.ndarray:
        index = faiss.IndexBinaryFlat(X.shape[1])
        index.add(packed)
        return index.search(packed, k + 1)[0][:, 1:]

    return search


def sklearn_hamming(X: np.ndarray, k: int) -> Call:
    """On zeros and ones the squared distance is the count, and it goes through BLAS."""
    rows = X.astype(np.float32)
    model = neighbors.NearestNeighbors(n_neighbors=k, algorithm="brute", metric="sqeuclidean")
    return lambda: model.fit(rows).kneighbors()[0]


def fastcluster_matrix(y: np.ndarray, method: str) -> Call:
    import fastcluster

    return partial(fastcluster.linkage, y, method)


def fastcluster_vector(X: np.ndarray, method: str) -> Call:
    import fastcluster

    return partial(fastcluster.linkage_vector, X, method)


def spanning_tree(X: np.ndarray) -> Call:
    """The sorted edge lengths."""
    import quitefastmst

    return lambda: quitefastmst.mst_euclid(X)[0]


def ckwrap_optimum(x: np.ndarray, k: int) -> Call:
    import ckwrap

    return lambda: ckwrap.ckmeans(x, k).withinss.sum()


def as_floats(X: np.ndarray) -> np.ndarray:
    """Bytes become float32, the type that the peers are quickest on."""
    return X.astype(np.float32) if X.dtype == np.uint8 else X


def fit_from(estimator: Any, X: Any, init: np.ndarray, iterations: int, **options: Any) -> Call:
    """The centres after a set number of iterations, for any estimator like scikit-learn's."""
    options |= {"init": init, "n_init": 1, "max_iter": iterations, "tol": 0.0}
    return lambda: estimator(n_clusters=len(init), **options).fit(X)


def sklearn_kmeans(X: np.ndarray, init: np.ndarray, iterations: int, algorithm: str) -> Call:
    X = as_floats(X)
    return fit_from(cluster.KMeans, X, init.astype(X.dtype), iterations, algorithm=algorithm)


def intelex_kmeans(X: np.ndarray, init: np.ndarray, iterations: int) -> Call:
    from sklearnex.cluster import KMeans

    X = as_floats(X)
    return fit_from(KMeans, X, init.astype(X.dtype), iterations)


def faiss_kmeans(X: np.ndarray, init: np.ndarray, iterations: int) -> Call:
    """Trains on every row, then labels them as the others do."""
    import faiss

    X, init = X.astype(np.float32, copy=False), init.astype(np.float32)
    no_sampling = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}

    def fit() -> Any:
        model = faiss.Kmeans(X.shape[1], len(init), niter=iterations, **no_sampling)
        model.train(X, init_centroids=init)
        model.assign(X)
        model.cluster_centers_ = model.centroids
        return model

    return fit


def dask_ml_kmeans(X: Any, init: np.ndarray, iterations: int) -> Call:
    from dask_ml.cluster import KMeans

    return fit_from(KMeans, X, init.astype(X.dtype), iterations)


def pillow_loop(folder: Path) -> Call:
    return lambda: np.stack([np.asarray(Image.open(path)) for path in sorted(folder.iterdir())])
