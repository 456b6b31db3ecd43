"""Find the ways a thing is sketched, and which things look alike.

    python examples/cluster_sketches.py OUT watermelon.ndjson apple.ndjson pear.ndjson ...

The first file is split into five ways of drawing, and all the files are compared.
"""

import sys
from pathlib import Path

import numpy as np
from matplotlib import pyplot as plt

import fastclust as fc

if len(sys.argv) < 3:
    sys.exit(__doc__)
out, files = Path(sys.argv[1]), sys.argv[2:]
out.mkdir(parents=True, exist_ok=True)

upright = fc.sketches.rotate(fc.sketches.read(files[0]))
hits = fc.sketches.side_hits(upright)
labels = fc.KMeans(5, random_state=0).fit_predict(hits)
print("cluster sizes:", *np.bincount(labels))
fc.plot.overlay(upright, labels)
plt.savefig(out / "overlay.png", dpi=150)
fc.plot.pairs(hits, labels, fc.sketches.SIDE_HITS)
plt.savefig(out / "pairs.png", dpi=150)

classes = fc.sketches.read(files).by_word()
densities = {word: fc.sketches.density(drawings) for word, drawings in classes.items()}
fc.plot.density(densities)
plt.savefig(out / "densities.png", dpi=150)
if len(densities) > 1:
    tree, words = fc.sketches.compare(densities), list(densities)
    for a, b, height, _ in tree[tree[:, 3] == 2]:
        print(f"{words[int(a)]} and {words[int(b)]} pair up at {height:.3f}")
    fc.plot.dendrogram(tree, words)
    plt.savefig(out / "dendrogram.png", dpi=150)
