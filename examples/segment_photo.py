"""Choose k for a photograph and draw it in k colours: python segment_photo.py PHOTO OUT"""

import sys
from pathlib import Path

from PIL import Image

import fastclust as fc

path, out = map(Path, sys.argv[1:])
out.mkdir(parents=True, exist_ok=True)

photo = fc.images.read(path, mode="rgb")
pixels = photo.reshape(-1, 3)
scan = fc.scan_k(pixels, range(1, 21), sample_size=min(len(pixels), 10_000), random_state=0)

print(f"elbow: {scan.elbow}, best silhouette: {scan.best_silhouette}")
fc.plot.scan(scan)[0].figure.savefig(out / "scan.png")
Image.fromarray(fc.images.segment(photo, scan.elbow).picture()).save(out / "segments.png")
