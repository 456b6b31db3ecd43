"""The hardware and the versions behind a set of results."""

import os
import platform
import re
from contextlib import suppress
from importlib import metadata
from pathlib import Path
from typing import Any

import joblib

import fastclust as fc

_PACKAGES = (
    "numpy",
    "scipy",
    "scikit-learn",
    "pillow",
    "fastcluster",
    "numkong",
    "faiss-cpu",
    "scikit-learn-intelex",
    "quitefastmst",
    "ckwrap",
    "dask",
    "dask-ml",
)
_SETTINGS = ("OMP_", "OPENBLAS_", "MKL_", "FASTCLUST_SIMD")  # variables that change someone's speed


def _processor() -> str:
    with suppress(OSError, ValueError, IndexError):
        text = Path("/proc/cpuinfo").read_text()
        fields = ("model name", "cpu family", "model")
        name, family, model = (re.findall(rf"(?m)^{key}\s*: (.*)", text)[0] for key in fields)
        return f"{name} (family {family}, model {model})"
    return platform.processor() or platform.machine()


def describe() -> dict[str, Any]:
    versions = {"Python": platform.python_version()}
    for package in _PACKAGES:
        with suppress(metadata.PackageNotFoundError):
            versions[package] = metadata.version(package)
    return {
        "processor": _processor(),
        "cores": joblib.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "fastclust": fc.info(),
        "versions": versions,
        "settings": {key: value for key, value in os.environ.items() if key.startswith(_SETTINGS)},
    }
