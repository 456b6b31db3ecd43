"""One name for each way to build a tree, whichever of `linkage` and `hclust` has it."""

from typing import Any

import fastclust as fc

R_METHODS = ("ward.D", "ward.D2", "mcquitty")
TREE_METHODS = (
    "ward",
    "single",
    "complete",
    "average",
    "weighted",
    "centroid",
    "median",
    *R_METHODS,
)
METHODS = ("kmeans", *TREE_METHODS)
_EUCLIDEAN_METHODS = ("ward", "centroid", "median")


def _advice(metric: str) -> str:
    if metric == "euclidean":
        return "Use method='ward' (--method ward in the shell) or kmeans, which need no matrix."
    return (
        "Use method='kmeans', metric='euclidean' (--method kmeans --metric euclidean in the shell)"
        ", which needs no matrix."
    )


def build_tree(X: Any, method: str, metric: str) -> Any:
    """The linkage matrix of the rows of X."""
    try:
        if method in R_METHODS:
            return fc.hclust(X, method, metric)
        if method in _EUCLIDEAN_METHODS and metric != "euclidean":
            return fc.linkage(fc.pdist(X, metric), method)
        return fc.linkage(X, method, metric)
    except MemoryError as error:
        # The advice after the first sentence names arguments that our callers do not have.
        cause = str(error).partition(". ")[0]
        if "matrix" not in cause:
            raise
        raise MemoryError(f"{cause}. {_advice(metric)}") from None
