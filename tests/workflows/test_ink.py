"""Spirals from a Parkinson's study, against the published clustering."""

import numpy as np

import fastclust as fc
from tests.cli.running import column, run, table
from tests.data import data_path

OPTIONS = "--ink blue --crop frame --inset 4 -k 2"


def test_frame_and_distances():
    folder = data_path("spirals/dynamic")
    frame = fc.images.find_frame(fc.images.read(folder / "d1.png"))
    assert frame == (31, 374, 73, 508)
    assert frame.interior(4) == np.s_[36:370, 78:504]
    distances = fc.pdist(
        fc.images.load(folder, ink="blue", crop="frame", inset=4).pixels, "jaccard"
    )
    assert 0.94 <= distances.min() < distances.max() <= 1


def test_three_methods_give_the_published_sizes(tmp_path):
    folder = data_path("spirals/dynamic")
    out = run(f"images {OPTIONS} --method ward.D,complete,single -o", tmp_path, folder).out
    for method, sizes in {"ward.D": [11, 14], "complete": [16, 9], "single": [24, 1]}.items():
        assert np.bincount(column(tmp_path / method / "labels.csv", "cluster")).tolist() == sizes
    assert "sizes: 11 / 14\nsilhouette: 0.004 - no real structure" in out


def test_both_tests_together_give_the_published_table(tmp_path):
    folders = [data_path("spirals/dynamic"), data_path("spirals/static")]
    classes = tmp_path / "classes.csv"
    classes.write_text("".join(f"{p.name},{f.name}\n" for f in folders for p in f.glob("*.png")))
    run(f"images {OPTIONS} --method ward.D -o", tmp_path, "--labels", classes, *folders)
    want = [["cluster", "dynamic", "static"], ["0", "22", "13"], ["1", "3", "12"]]
    assert table(tmp_path / "crosstab.csv") == want
