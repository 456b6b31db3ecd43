"""Generated drawings. A drawing is a list of strokes, and a stroke a list of (x, y)."""

import json

import numpy as np
from hypothesis import strategies as st

from fastclust.sketches import Sketches

# Few distinct values make dots, straight lines, repeated vertices and ties common.
_coordinate = st.sampled_from([0, 1, 100, 255]) | st.integers(0, 255)
_stroke = st.lists(st.tuples(_coordinate, _coordinate), min_size=1, max_size=6)
collections = st.lists(st.lists(_stroke, min_size=1, max_size=3), min_size=1, max_size=6)


def build(drawings, **options):
    strokes = [stroke for drawing in drawings for stroke in drawing]
    offsets = np.cumsum([0, *(sum(map(len, drawing)) for drawing in drawings)])
    stroke_offsets = np.cumsum([0, *map(len, strokes)])
    return Sketches.from_points(np.concatenate(strokes), offsets, stroke_offsets, **options)


def vertices(sketches):
    return np.split(sketches.xy, sketches.offsets[1:-1])


def as_lists(sketches):
    return [
        [
            list(map(tuple, stroke.tolist()))
            for stroke in np.split(one.xy, np.flatnonzero(one.starts)[1:])
        ]
        for one in sketches
    ]


def arcs(n, turns, seed=0):
    """Closed, wobbly arcs at any angle: discs for one turn, half discs for half a turn."""
    rng = np.random.default_rng(seed)
    drawings = []
    for start in rng.uniform(0, 2 * np.pi, n):
        angles = start + np.linspace(0, 2 * np.pi * turns, 16)
        points = 128 + rng.normal(110, 2, (16, 1)) * np.c_[np.cos(angles), np.sin(angles)]
        drawings.append([np.rint([*points, points[0]]).astype(int).tolist()])
    return drawings


def write_ndjson(path, drawings):
    records = ({"drawing": [np.transpose(s).tolist() for s in strokes]} for strokes in drawings)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path
