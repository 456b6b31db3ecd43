"""Cluster a folder of digits by k-means: python cluster_digits.py FOLDER OUT"""

import sys
from pathlib import Path

import numpy as np

import fastclust as fc

folder, out = map(Path, sys.argv[1:])
out.mkdir(parents=True, exist_ok=True)

digits = fc.images.load(folder)
labels = fc.KMeans(10, random_state=0).fit_predict(digits.pixels)

print("sizes:", np.bincount(labels).tolist())
print(f"silhouette: {fc.silhouette_score(digits.pixels, labels):.3f}")
np.save(out / "labels.npy", labels)
fc.plot.contact_sheet(digits.images, labels, digits.names).figure.savefig(out / "clusters.png")
