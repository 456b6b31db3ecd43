"""Fast, exact clustering for images and NumPy arrays.

Names are imported on first use, so that ``import fastclust`` costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

_SUBMODULES = ("images", "sketches", "plot", "dask")
_EXPORTS = {
    "_bits": ("PackedBits", "pack_bits"),
    "_distance": ("pdist", "cdist"),
    "_neighbors": ("nearest", "within"),
    "_hierarchy.linkage": ("linkage", "ward", "hclust"),
    "_hierarchy.cuts": ("cut_tree", "cutree", "cophenet"),
    "_hierarchy.estimator": ("AgglomerativeClustering",),
    "_kmeans.estimator": ("KMeans",),
    "_kmeans.seeding": ("kmeans_plusplus",),
    "_kmeans.optimal": ("kmeans_1d",),
    "_quality.silhouette": ("silhouette_score", "silhouette_samples"),
    "_quality.dispersion": ("calinski_harabasz_score", "davies_bouldin_score"),
    "_quality.scan": ("scan_k",),
    "_runtime": ("info", "progress"),
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

__all__ = list(_HOME)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBMODULES:
            return import_module(f"{__name__}.{name}")
        if name not in _HOME:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"{__name__}.{_HOME[name]}"), name)
        return value

    def __dir__() -> list[str]:
        return [*__all__, *_SUBMODULES, "__version__"]
