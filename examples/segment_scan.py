"""Segment one scan and apply its segments to another: python segment_scan.py SCAN OTHER OUT"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image

import fastclust as fc

scan, other, out = map(Path, sys.argv[1:])
out.mkdir(parents=True, exist_ok=True)

segments = fc.images.segment(fc.images.read(scan), 5, method="ward.D")
applied = segments.predict(fc.images.read(other))

print("centres:", segments.centers.round(4).tolist())
print("sizes:", segments.sizes.tolist())
print("sizes in the other scan:", np.bincount(applied.ravel(), minlength=5).tolist())
Image.fromarray(segments.picture()).save(out / "scan.png")
Image.fromarray(segments.picture(applied)).save(out / "other.png")
