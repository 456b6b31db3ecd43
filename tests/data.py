"""Finds the public data sets, which are not part of the repository."""

import os
from pathlib import Path

import pytest

ROOT = Path(os.environ.get("FASTCLUST_DATA", Path(__file__).parents[2] / "shared/data")).resolve()


def data_path(name):
    """A file or folder of the data. Skips the test where it is absent."""
    if not (ROOT / name).exists():
        pytest.skip(f"{ROOT / name} is absent; set FASTCLUST_DATA to the folder that holds {name}")
    return ROOT / name
