"""Runs a call on every SIMD tier of this CPU and on several thread counts."""

import platform
from contextlib import contextmanager

import numpy as np
from threadpoolctl import ThreadpoolController

from fastclust._ext import dispatch, runtime

# Elsewhere SciPy and scikit-learn fuse multiplications with additions, which changes last bits.
X86 = platform.machine().lower() in ("x86_64", "amd64")
LAST_BITS = 0 if X86 else 1e-14
THREADS = (1, 2, 5)
_OPENMP = ThreadpoolController().select(user_api="openmp")


@contextmanager
def machine(tier, threads):
    """Use a tier and a thread count, with threads even for tiny inputs."""
    before = dispatch.tier()
    dispatch.use_tier(tier)
    runtime.thread_everything(True)
    try:
        with _OPENMP.limit(limits=threads):
            yield
    finally:
        runtime.thread_everything(False)
        dispatch.use_tier(before)


def everywhere(call):
    """The result of `call()`, an array or a tuple, which must be the same on all machines."""
    expected = call()
    for tier in dispatch.available:
        for threads in THREADS:
            with machine(tier, threads):
                np.testing.assert_equal(call(), expected, err_msg=f"{tier}, {threads} threads")
    return expected
