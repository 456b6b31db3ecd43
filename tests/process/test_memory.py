"""Allocations that fail, and memory that is never given back."""

import ctypes
import gc
import platform
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

import fastclust as fc
from benchmarks.kernels import KERNELS, rows
from fastclust._ext import runtime
from tests.hierarchy.paths import path
from tests.process.children import plain_malloc, printed

resource = pytest.importorskip("resource")

pytestmark = [
    plain_malloc,
    pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="needs glibc's allocator"),
]


def run_with_room(call, room):
    """The result of a call that may map only `room` more bytes, or None after a MemoryError."""
    limits = resource.getrlimit(resource.RLIMIT_AS)
    mapped = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    try:
        resource.setrlimit(resource.RLIMIT_AS, (mapped + room, limits[1]))
        return call()
    except MemoryError:
        return None
    finally:
        resource.setrlimit(resource.RLIMIT_AS, limits)


def refusals():
    """How often each kernel raises MemoryError as its room grows, until it gives the answer."""
    counts = dict.fromkeys(KERNELS, 0)
    # NumPy itself crashes if a ufunc's buffer cannot be allocated, so keep those out of the way.
    np.setbufsize(16)
    for name, kernel in KERNELS.items():
        call = kernel.prepare(max(kernel.large // 50, 600))
        with threadpool_limits(1):
            expected = call()
        while (result := run_with_room(call, int(65536 * 1.5 ** counts[name]))) is None:
            counts[name] += 1
        np.testing.assert_equal(result, expected, err_msg=name)
    return counts


def test_address_space_limit_gives_memory_error_or_the_answer():
    code = "from tests.process.test_memory import refusals; print(json.dumps(refusals()))"
    # Each sizeable block gets a mapping of its own, so that none is found in a recycled heap.
    counts = printed(code, OMP_NUM_THREADS="4", MALLOC_MMAP_THRESHOLD_="4096")
    assert sum(map(bool, counts.values())) > len(counts) / 2


class HeapInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_int * 10),)


def in_use():
    """Bytes taken from malloc, and Python's own small blocks."""
    gc.collect()
    sys._clear_type_cache()  # it holds on to the names that were looked up
    mallinfo = ctypes.CDLL(None).mallinfo
    mallinfo.restype = HeapInfo
    counts = mallinfo().counts
    return np.array([counts[4] + counts[7], sys.getallocatedblocks()])


def failing_calls():
    X = rows(40, 3).copy()
    X[-1] = np.nan
    y, labels, model = fc.pdist(X), np.arange(40) % 3, fc.KMeans(2).fit(X[:9])
    return [
        *(lambda m=method: fc.linkage(y, m) for method in ("single", "average", "median")),
        lambda: fc.hclust(y),
        lambda: fc.linkage(X, "ward"),
        lambda: fc.cutree([[0, 1, 1, 2], [0, 2, 1, 3]], 2),
        lambda: fc.kmeans_plusplus(X, 3),
        lambda: model.predict(X),
        lambda: fc.kmeans_1d(X[:, 0], 3),
        lambda: fc.silhouette_score(X, labels),
        lambda: fc.pdist(np.broadcast_to(0.0, (10**8, 1))),
    ]


def interrupted(calls):
    """Interrupt each call at its first report. A new thread has no earlier one to wait after."""

    def stop(*progress):
        raise KeyboardInterrupt

    def run(call):
        runtime.reporter.set(stop)
        with suppress(KeyboardInterrupt):
            call()
            return False
        return True

    count = 0
    for call in calls:
        with ThreadPoolExecutor(1) as pool:
            count += pool.submit(run, call).result()
    return count


def growth():
    """What 10,000 calls add to the memory in use, and how many of them were interrupted."""
    good, bad = [kernel.prepare(24) for kernel in KERNELS.values()], failing_calls()

    def one_round():
        for call in good:
            call()
        for call in bad:
            with pytest.raises((ValueError, MemoryError)):
                call()
        return interrupted(good)

    def rounds(count):
        stopped = 0
        for way in ("matrix", "tree", "tiles"):
            with path(way):
                stopped += sum(one_round() for _ in range(count))
        return stopped

    rounds(5)
    before = in_use()
    stopped = rounds(1 + 10_000 // (3 * (2 * len(good) + len(bad))))
    return [*(in_use() - before).tolist(), stopped]


def test_ten_thousand_calls_leak_nothing():
    code = "from tests.process.test_memory import growth; print(json.dumps(growth()))"
    n_bytes, blocks, stopped = printed(code)
    assert stopped > 2000
    # Each kernel ran about 300 times, and its least block of scratch memory is 128 bytes.
    assert n_bytes < 30_000
    assert blocks < 140
