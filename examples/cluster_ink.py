"""Cluster plots of drawings by their blue ink: python cluster_ink.py FOLDER OUT"""

import sys
from pathlib import Path

import numpy as np

import fastclust as fc

folder, out = map(Path, sys.argv[1:])
out.mkdir(parents=True, exist_ok=True)

drawings = fc.images.load(folder, ink="blue", crop="frame", inset=4)
distances = fc.pdist(drawings.pixels, "jaccard")
tree = fc.hclust(distances, "ward.D")
labels = fc.cutree(tree, k=2)

print("sizes:", np.bincount(labels)[1:].tolist())
print(f"silhouette: {fc.silhouette_score(distances, labels, metric='precomputed'):.3f}")
fc.plot.dendrogram(tree, drawings.names, k=2).figure.savefig(out / "dendrogram.png")
