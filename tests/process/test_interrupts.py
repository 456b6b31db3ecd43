"""Ctrl-C. `python -m benchmarks.interrupts` measures how soon it is answered."""

import signal
import traceback
from pathlib import PurePath

import numpy as np
import pytest

import fastclust as fc
from benchmarks.interrupts import alarm
from benchmarks.kernels import KERNELS, rows
from fastclust._ext import dispatch
from tests.machines import machine

pytestmark = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs interval timers")


def stops_inside(module, call):
    """Interrupt a call later and later, until that lands in the module or the call gets through."""
    delay = 0.02
    while True:
        try:
            with alarm(signal.default_int_handler, delay):
                call()
        except KeyboardInterrupt as error:
            frames = traceback.extract_tb(error.__traceback__)
            if f"{module}.pyx" in (PurePath(frame.filename).name for frame in frames):
                return True
        else:
            return False
        delay *= 1.5


@pytest.mark.parametrize("name", KERNELS)
def test_kernel_stops_and_works_afterwards(name):
    module, large, prepare = KERNELS[name]
    small = prepare(67)
    before = small()
    with machine(dispatch.available[0], 3):
        # The slowest tier makes a smaller input last.
        assert stops_inside(module, prepare(large // 2))
        np.testing.assert_equal(small(), before)


def test_signal_handler_may_call_the_library():
    X, few = rows(6000, 200), rows(67, 5)
    inner = []
    with machine(dispatch.tier(), 3):
        expected = fc.nearest(X), fc.linkage(few, "ward")
        with alarm(lambda *_: inner.append(fc.linkage(few, "ward")), 0.005, 0.05):
            outer = fc.nearest(X)
    assert inner
    for Z in inner:
        np.testing.assert_equal((outer, Z), expected)
