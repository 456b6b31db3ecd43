"""Pictures of clusters. Each function draws on the matplotlib axes it is given, or on new ones."""

try:
    import matplotlib  # noqa: F401
except ImportError as error:
    raise ImportError(
        "fastclust.plot needs matplotlib: pip install 'fastclust[plot]'", name="matplotlib"
    ) from error

from fastclust.plot._contact_sheet import contact_sheet
from fastclust.plot._dendrogram import dendrogram
from fastclust.plot._pairs import pairs
from fastclust.plot._scores import scan, silhouette
from fastclust.plot._sketches import density, overlay

__all__ = ["contact_sheet", "dendrogram", "density", "overlay", "pairs", "scan", "silhouette"]
