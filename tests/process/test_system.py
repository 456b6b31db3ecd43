"""Container limits, read from copies of the kernel's files; and an unbuilt checkout."""

import math
import shutil
from functools import partial
from pathlib import Path

import numpy as np
import pytest

import fastclust as fc
from benchmarks.kernels import rows
from fastclust import _system
from tests.distance.inputs import peak_bytes
from tests.process.children import printed
from tests.process.hungry import HUNGRY

V1 = "4:memory:/pod/box\n1:cpu,cpuacct:/pod/box\n0::/\n"
V2 = "0::/pod/box\n"
MEMINFO = "MemTotal: 9000000 kB\nMemAvailable: 8000000 kB\nSwapFree: 1000 kB\nHugePages_Total: 0\n"


@pytest.fixture
def system(tmp_path, monkeypatch):
    monkeypatch.setattr(_system, "_PROC", tmp_path)
    monkeypatch.setattr(_system, "_CGROUP", tmp_path)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)

    def write(groups, files):
        for name, text in {"self/cgroup": groups, "meminfo": MEMINFO, **files}.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        (V2, {"pod/box/cpu.max": "100000 100000\n"}, 1),
        (V2, {"pod/box/cpu.max": "5000 100000\n"}, 1),
        (V2, {"pod/box/cpu.max": "max 100000\n", "pod/cpu.max": "250000 100000\n"}, 3),
        (V2, {"pod/box/cpu.max": "max 100000\n"}, _system._UNLIMITED_CPUS),
        # Docker mounts the container's own group as the root.
        (V1, {"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        (
            V1,
            {"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"},
            _system._UNLIMITED_CPUS,
        ),
    ],
)
def test_cpu_quota(system, groups, files, cpus):
    system(groups, files)
    assert _system.cpu_quota() == cpus


def test_omp_num_threads_overrides_the_quota(system, monkeypatch):
    system(V2, {"cpu.max": "100000 100000\n"})
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert _system.cpu_quota() >= 4


@pytest.mark.parametrize(
    ("groups", "files", "free"),
    [
        (V2, {"pod/box/memory.max": "max\n"}, 1024 * 8_001_000),
        (V2, {"pod/memory.max": "900\n", "pod/memory.stat": "anon 100\nfile 700\nshmem 5\n"}, 795),
        (
            V1,
            {
                "memory/memory.limit_in_bytes": "900\n",
                "memory/memory.stat": "rss 9\ntotal_rss 100\ntotal_cache 700\n",
            },
            800,
        ),
    ],
)
def test_free_memory(system, groups, files, free):
    system(groups, files)
    assert _system.free_memory() == free


def test_system_without_these_files(system):
    assert _system.free_memory() == math.inf
    assert _system.cpu_quota() == _system._UNLIMITED_CPUS
    assert not _system.is_forked()


@pytest.mark.parametrize("name", [name for name in HUNGRY if name != "k-means, wide"])
def test_what_exceeds_the_container_is_refused(system, name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call = HUNGRY[name]()
    system(V2, {"pod/box/memory.max": "50000000\n"})
    with pytest.raises(MemoryError, match=r"Not enough memory for .*\d"):
        call()


def test_kmeans_keeps_fewer_bounds_where_they_do_not_fit(system):
    X = rows(40_000, 300)
    fit = partial(fc.KMeans(256, init=X[:256], max_iter=3).fit_predict, X)
    expected, found = fit(), []
    system(V2, {"pod/box/memory.max": "50000000\n"})
    assert peak_bytes(lambda: found.append(fit())) < 20e6
    np.testing.assert_equal(found[0], expected)


def test_unbuilt_checkout_says_how_to_build(tmp_path):
    unbuilt = shutil.ignore_patterns("*.so", "*.pyd")
    shutil.copytree(Path(fc.__file__).parent, tmp_path / "fastclust", ignore=unbuilt)
    code = f"""
        import sys
        sys.path.insert(0, {str(tmp_path)!r})
        # An editable install would supply the missing modules.
        sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in repr(finder)]
        try:
            from fastclust import pdist
        except ImportError as error:
            print(json.dumps(str(error)))
    """
    assert "pip install" in printed(code)
