"""K-means and nearest neighbours on Dask arrays, whose rows stay on the workers."""

try:
    import dask.array  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastclust.dask needs Dask: pip install 'fastclust[dask]'", name="dask"
    ) from error

from fastclust.dask._kmeans import KMeans
from fastclust.dask._nearest import nearest

__all__ = ["KMeans", "nearest"]
